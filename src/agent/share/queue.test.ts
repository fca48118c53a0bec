import { closeSync, writeSync } from "node:fs";
import { expect, test } from "vitest";
import { InHeader, Opcode, PAGE_BYTES } from "../../link/fuse.ts";
import { Memory } from "../system/memory.ts";
import { RequestQueue } from "./queue.ts";
import { connected, requestOf, SocketType } from "./stand-ins.ts";

/** Each request is an opcode, a folder and a name. Gives the names in the order of their turns. */
function turnsOf(...requests: Parameters<typeof requestOf>[]): string[] {
  const [device, kernel] = connected(SocketType.packets);
  for (const request of requests) writeSync(kernel, requestOf(...request));
  const memory = new Memory(PAGE_BYTES);
  const queue = new RequestQueue(device, memory);
  const turns = requests.map(() => memory.bytes.toString("latin1", 8 + InHeader.bytes, 8 + queue.next(8)));
  for (const end of [device, kernel]) closeSync(end);
  return turns;
}

test("a listing passes lookups, and then the one in its folder goes first", () => {
  const turns = turnsOf(
    [Opcode.lookup, 2, "a"],
    [Opcode.lookup, 3, "b"],
    [Opcode.lookup, 4, "c"],
    [Opcode.readdirplus, 3, "listing"],
  );
  expect(turns).toEqual(["listing", "b", "a", "c"]);
});

test("writes keep their order, and a flood of them does not starve a lookup", () => {
  const names = Array.from({ length: 60 }, (_, index) => String(index));
  const turns = turnsOf([Opcode.lookup, 2, "lookup"], ...names.map((name) => [Opcode.write, 3, name]));
  expect(turns.filter((name) => name !== "lookup")).toEqual(names);
  expect(turns.indexOf("lookup")).toBeLessThan(40);
});

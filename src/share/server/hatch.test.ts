import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { expect, test } from "vitest";
import { struct, TestGuest } from "../../../test/support/fuse-guest.ts";
import { requestOf } from "../../agent/share/stand-ins.ts";
import { MAX_REQUEST_BYTES, Opcode, ReadIn } from "../../link/fuse.ts";
import { encodePointer, HatchRegion } from "../../link/hatch.ts";
import { EnvelopeFlag, POINTER_OPCODE } from "../../link/share.ts";

const DATA = randomBytes(100_000);

/** Puts a write in the hatch. Gives the pointer to it. */
function put(guest: TestGuest, node: number, data: Buffer): Buffer {
  const fields = struct(ReadIn.bytes, { [ReadIn.size]: data.length });
  const request = requestOf(Opcode.write, node, Buffer.concat([fields, data]));
  writeSync(guest.hatch, request, 0, request.length, HatchRegion.shareRequest.at + 48);
  return encodePointer(48, request.length);
}

test("a long reply comes through the hatch whole", () => {
  using guest = new TestGuest();
  writeFileSync(`${guest.share}/file`, DATA);
  const { body, isHatched } = guest.read(guest.walk("file"), 2 * DATA.length);
  expect([isHatched, body.equals(DATA)]).toEqual([true, true]);
});

test("a write that was put in the hatch before a suspension is asked for again, and not taken for zeros", async () => {
  using guest = new TestGuest();
  const { node } = guest.create(guest.root, "file");
  const point = (pointer: Buffer) => guest.ask(POINTER_OPCODE, 0, [pointer]).flags & EnvelopeFlag.sendAgain;
  point(put(guest, node, DATA));
  const halfPut = put(guest, node, Buffer.alloc(DATA.length));
  await guest.suspend();
  guest.resume();

  expect(point(halfPut)).toBeTruthy();
  expect(readFileSync(`${guest.share}/file`)).toHaveLength(0);
  expect(point(put(guest, node, DATA))).toBeFalsy();
  expect(readFileSync(`${guest.share}/file`).equals(DATA)).toBe(true);
});

test.each([
  encodePointer(0, 8),
  encodePointer(0, MAX_REQUEST_BYTES + 1),
  encodePointer(HatchRegion.shareRequest.bytes - 99, 100),
  Buffer.alloc(4),
])("a pointer to no possible request stops the file server", (pointer) => {
  using guest = new TestGuest();
  expect(guest.send(POINTER_OPCODE, 0, [pointer])).toBeUndefined();
  expect(String(guest.faults)).toMatch(/point/);
});

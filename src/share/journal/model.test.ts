import * as fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DiskTree } from "../disk/disk-tree.ts";
import type { OpenFile } from "../tree.ts";
import { ENGINE, newShare, openShare, type Share, snapshot } from "./journal.fixture.ts";

const RUNS = Number(process.env.MODEL_RUNS ?? 30);
const LARGE = Buffer.from(Uint32Array.from({ length: 280_000 }, (_, index) => index * 2654435761).buffer);
const NAMES = ["a", "b", "big", "d", "d/a", "d/big", "d/e", "d/e/a", "e", "e/a", "e/big", "twin", "\xff"];

const name = fc.constantFrom(...NAMES);
const offset = fc.oneof(fc.nat(20), fc.nat(1_300_000));
const operation = fc.record({
  kind: fc.constantFrom(
    ...["write", "write", "replace", "truncate", "chmod", "rename", "rename", "link", "symlink"],
    ...["mkdir", "remove", "socket", "hold", "writeHeld", "backdate"],
  ),
  name,
  other: name,
  offset,
  byte: fc.nat(255),
});
type Operation = typeof operation extends fc.Arbitrary<infer Value> ? Value : never;

function populated(): Share {
  const share = newShare({ a: "a", big: LARGE, "d/a": "d/a", "d/big": LARGE.subarray(7), "d/e/a": "" });
  fs.linkSync(`${share.root}/d/a`, `${share.root}/twin`);
  fs.symlinkSync("d", `${share.root}/b`);
  return share;
}

function perform(share: Share, held: OpenFile[], { kind, name, other, offset, byte }: Operation): void {
  const { tree, root } = share;
  const [path, otherPath] = [`${root}/${name}`, `${root}/${other}`];
  const bytes = Buffer.alloc(1 + ((byte * 701) % 90_000), byte);
  try {
    if (kind === "write") share.write(name, bytes, offset);
    if (kind === "replace") share.write(name, bytes);
    if (kind === "truncate") tree.change(path, { size: BigInt(offset) });
    if (kind === "chmod") tree.change(path, { mode: byte * 2 });
    if (kind === "rename") tree.rename(path, otherPath, true);
    if (kind === "link") tree.hardLink(path, otherPath);
    if (kind === "symlink") tree.makeLink(path, other, ENGINE);
    if (kind === "mkdir") tree.makeFolder(path, 0o750, ENGINE);
    if (kind === "remove") share.remove(name);
    if (kind === "socket") tree.makeSpecial(path, fs.constants.S_IFSOCK | 0o600, ENGINE);
    if (kind === "hold") held.push(tree.open(path, "write"));
    if (kind === "writeHeld") held.at(-1)?.write(bytes, offset);
    if (kind === "backdate") tree.change(path, { mtimeNs: 5n });
  } catch (error) {
    if (!/^E[A-Z]+$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}

test("after random operations, undo gives the tree of any checkpoint, and each undo can be undone", () => {
  const commands = fc.array(fc.array(operation, { maxLength: 14, size: "max" }), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.property(commands, fc.array(fc.nat(), { minLength: 1, maxLength: 3 }), (all, picks) => {
    const share = populated();
    const held: OpenFile[] = [];
    const trees = all.map((operations, index) => {
      const before = snapshot(share.root);
      share.calls["journal.checkpoint"]({ name: `c${index}` });
      share.run(() => {
        for (const one of operations) perform(share, held, one);
      });
      return before;
    });
    for (const file of held) file.close();
    const last = snapshot(share.root);
    share.calls["journal.checkpoint"]({ name: "last" });
    for (const pick of picks) {
      expect(share.undo({ checkpoint: `c${pick % all.length}` }).left).toEqual([]);
      expect(snapshot(share.root)).toEqual(trees[pick % all.length]);
    }
    expect(share.undo({ checkpoint: "last" }).left).toEqual([]);
    expect(snapshot(share.root)).toEqual(last);
    for (let step = 0; step <= all.length; step++) share.undo({});
    expect(snapshot(share.root)).toEqual(trees[0]);
    share.close();
    fs.rmSync(share.base, { recursive: true });
  });
  fc.assert(property, { seed: 7, numRuns: RUNS });
}, 600_000);

/** A disk after whose nth call nothing more happens, with the journal's files copied as they are then. */
function doomedDisk(share: Share, calls: number) {
  const state = `${share.base}/state`;
  const death = { happened: false };
  const mortal = <Target extends object>(target: Target): Target =>
    new Proxy(target, {
      get:
        (_, key) =>
        (...args: unknown[]) => {
          if (calls-- === 0) {
            death.happened = true;
            fs.cpSync(state, `${state}-at-death`, { recursive: true });
          }
          if (death.happened && key !== "close")
            throw Object.assign(new Error("killed"), { code: "EKILLED" });
          const result = Reflect.get(target, key).apply(target, args);
          return key === "open" || key === "create" ? mortal(result) : result;
        },
    });
  const revive = () => {
    if (!death.happened) return;
    fs.rmSync(state, { recursive: true });
    fs.renameSync(`${state}-at-death`, state);
  };
  return { disk: mortal(new DiskTree([share.root])), revive };
}

test("a kill at any moment, in the yard's work or in an undo, loses nothing", () => {
  const operations = fc.array(operation, { minLength: 3, maxLength: 12, size: "max" });
  const property = fc.property(operations, fc.nat(150), fc.nat(200), (all, first, second) => {
    const start = populated();
    const original = snapshot(start.root);
    start.calls["journal.checkpoint"]({ name: "start" });
    start.close();

    const work = (share: Share) => {
      const held: OpenFile[] = [];
      for (const one of all) perform(share, held, one);
      for (const file of held) file.close();
    };
    const undo = (share: Share) => share.undo({ checkpoint: "start" });
    for (const [calls, act] of [[first, work] as const, [second, undo] as const]) {
      const { disk, revive } = doomedDisk(start, calls);
      let share: Share | undefined;
      try {
        share = openShare(start.base, { disk });
        act(share);
      } catch (error) {
        if ((error as Error).message !== "killed") throw error;
      }
      share?.close();
      revive();
    }

    const share = openShare(start.base);
    expect(undo(share).left).toEqual([]);
    expect(snapshot(share.root)).toEqual(original);
    share.close();
    fs.rmSync(share.base, { recursive: true });
  });
  fc.assert(property, { seed: 11, numRuns: RUNS });
}, 600_000);

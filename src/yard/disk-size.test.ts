import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { nextDiskBytes } from "./disk-size.ts";

const GB = 2 ** 30;

test.each([
  ["grows to what is wanted", { capacity: 8, wanted: 12, next: 12 }],
  ["does not shrink", { capacity: 8, wanted: 4, next: 8 }],
  ["is not cut back to a size short of a growth that failed", { capacity: 20, wanted: 12, next: 20 }],
  ["does not try a growth again that is no longer wanted", { capacity: 20, wanted: 8, next: 8 }],
])("a disk of 8 GB %s", (_name, { capacity, wanted, next }) => {
  const folder = mkdtempSync(join(tmpdir(), "pinfold-disk-size-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const disk = join(folder, "disk.qcow2");
  const resize = (size: number) => execFileSync("qemu-img", ["resize", "-f", "qcow2", disk, String(size)]);
  execFileSync("qemu-img", ["create", "-f", "qcow2", disk, String(capacity * GB)]);

  expect(nextDiskBytes(disk, 8 * GB, wanted * GB)).toBe(next * GB);
  if (next > 8) resize(next * GB);
});

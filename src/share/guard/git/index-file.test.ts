import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeHost } from "../guard.fixture.ts";
import { isSoundIndex, objectIdOf, readIndex } from "./index-file.ts";

const SHA1_BYTES = 20;
const FILES = { ".github/a.yml": "a", "src/b.ts": "b", "src/bb.ts": "c", "wxyz/hook": "d", "x.git/é": "e" };

function indexOf(...settings: string[]) {
  const host = makeHost(FILES);
  host.git("update-index", "--skip-worktree", "src/b.ts");
  host.git(...settings);
  return { host, index: readFileSync(host.at(".git/index")) };
}

test.each([
  [["update-index", "--index-version=3"]],
  [["update-index", "--index-version=4"]],
  [["-c", "index.threads=2", "update-index", "--index-version=4"]],
])("the index that `git %s` writes is read as git reads it, and is sound", (settings) => {
  const { host, index } = indexOf(...settings);
  const lines: string[] = [];
  readIndex(index, SHA1_BYTES, (entry) =>
    lines.push(`100644 ${objectIdOf(index, entry, SHA1_BYTES)} 0\t${entry.path}\0`),
  );
  expect(Buffer.from(lines.join(""), "latin1").toString()).toBe(host.git("ls-files", "--stage", "-z"));
  expect(isSoundIndex(index, SHA1_BYTES)).toBe(true);
});

test("a split index is sound", () => {
  expect(isSoundIndex(indexOf("update-index", "--split-index").index, SHA1_BYTES)).toBe(true);
});

test.each([".git/hook", ".GIT/hook", "../z/hook", "/tmp/hook", "w/../hook", ".git\0hook"])(
  "an index with an entry for %j is not sound",
  (path) => {
    const { index } = indexOf("update-index", "--index-version=3");
    index.write(path, index.indexOf("wxyz/hook"), "latin1");
    expect(isSoundIndex(index, SHA1_BYTES)).toBe(false);
  },
);

test("an index whose offset table points between its entries is not sound", () => {
  const { index } = indexOf("-c", "index.threads=2", "update-index", "--index-version=4");
  const firstOffsetAt = index.indexOf("IEOT") + 12;
  index.writeUInt32BE(index.readUInt32BE(firstOffsetAt) + 1, firstOffsetAt);
  expect(isSoundIndex(index, SHA1_BYTES)).toBe(false);
});

test("no damage to an index makes the reader throw", () => {
  const { index } = indexOf("-c", "index.threads=2", "update-index", "--index-version=4");
  const damage = fc.array(fc.tuple(fc.nat(index.length - 1), fc.nat(255)), { maxLength: 6 });
  fc.assert(
    fc.property(damage, fc.option(fc.nat(index.length)), (changes, length) => {
      const damaged = Buffer.from(index);
      for (const [at, byte] of changes) damaged[at] = byte;
      expect(isSoundIndex(damaged.subarray(0, length ?? undefined), SHA1_BYTES)).toBeTypeOf("boolean");
    }),
    { seed: 5, numRuns: 3000 },
  );
});

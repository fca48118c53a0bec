import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { afterEach, beforeEach, expect, test } from "vitest";
import { DiskTree } from "./disk-tree.ts";

let base: string;
let root: string;
let tree: DiskTree;

beforeEach(() => {
  base = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/pinfold-disk-`));
  root = `${base}/share`;
  fs.mkdirSync(root);
  fs.mkdirSync(`${root}-outside`);
  fs.writeFileSync(`${root}-outside/canary`, "secret");
  tree = new DiskTree([root]);
});
afterEach(() => fs.rmSync(base, { recursive: true }));

const modeOf = (path: string) => fs.lstatSync(path).mode & 0o7777;

test("files, folders and links can be made, read, moved and removed, under names that are not UTF-8", () => {
  tree.makeFolder(`${root}/d`, 0o777);
  const file = tree.create(`${root}/d/\xff\xfe`, 0o666);
  file.write(Buffer.from("hello"), 2);
  file.change({ mtimeNs: -1_000_000_123n });
  tree.hardLink(`${root}/d/\xff\xfe`, `${root}/second`);
  tree.makeLink(`${root}/d/link`, "\xff\xfe");
  tree.rename(`${root}/d`, `${root}/e`, false);
  expect(tree.list(`${root}/e`).map((entry) => entry.name)).toEqual(["link", "\xff\xfe"]);
  expect(tree.readLink(`${root}/e/link`)).toBe("\xff\xfe");
  expect(tree.stat(`${root}/second`)).toMatchObject({ size: 7n, nlink: 2n, mtimeNs: -1_000_000_123n });
  expect([modeOf(`${root}/e`), modeOf(`${root}/second`)]).toEqual([0o777, 0o666]);
  expect(() => tree.rename(`${root}/second`, `${root}/e/link`, false)).toThrow("EEXIST");
  for (const name of ["second", "e/link", "e/\xff\xfe"]) tree.unlink(`${root}/${name}`);
  tree.removeFolder(`${root}/e`);
  expect(tree.list(root)).toEqual([]);
  expect(file.read(Buffer.alloc(100), 0)).toBe(7);
  file.close();
  expect(() => file.attributes()).toThrow("EBADF");
});

test("no spelling of a path and no link leads outside the roots", () => {
  fs.symlinkSync(`${root}-outside`, `${root}/folder-link`);
  fs.symlinkSync(`${root}-outside/canary`, `${root}/file-link`);
  fs.writeFileSync(`${root}/own`, "");
  const before = fs.statSync(`${root}-outside/canary`, { bigint: true });
  const ways = [
    "-outside",
    "/../share-outside",
    "/folder-link",
    "/..\u012fshare-outside",
    "/\u012e./share-outside",
  ];
  for (const folder of ways.map((way) => root + way)) {
    const attempts = [
      () => tree.list(folder),
      () => tree.open(`${folder}/canary`, "read"),
      () => tree.create(`${folder}/new`, 0o644),
      () => tree.makeFolder(`${folder}/new`, 0o755),
      () => tree.makeLink(`${folder}/new`, "x"),
      () => tree.hardLink(`${folder}/canary`, `${root}/stolen`),
      () => tree.rename(`${folder}/canary`, `${root}/stolen`, true),
      () => tree.rename(`${root}/own`, `${folder}/canary`, true),
      () => tree.unlink(`${folder}/canary`),
      () => tree.change(`${folder}/canary`, { mode: 0o777 }),
    ];
    for (const attempt of attempts) expect(attempt, `${attempt} in ${folder}`).toThrow();
  }
  expect(tree.stat(`${root}/folder-link/canary`)).toBeUndefined();
  expect(() => tree.open(`${root}/file-link`, "write")).toThrow("EINVAL");
  expect(() => tree.change(`${root}/file-link`, { size: 0n })).toThrow("EINVAL");
  expect(() => tree.change(`${root}/file-link`, { mode: 0o777 })).toThrow("ENOTSUP");
  expect(() => tree.rename(root, `${root}/inner`, true)).toThrow("EBUSY");
  tree.change(`${root}/file-link`, { mtimeNs: 5n });
  tree.hardLink(`${root}/file-link`, `${root}/link-again`);
  expect(fs.lstatSync(`${root}/link-again`).isSymbolicLink()).toBe(true);
  expect(fs.statSync(`${root}-outside/canary`, { bigint: true })).toEqual(before);
  expect(fs.readdirSync(`${root}-outside`)).toEqual(["canary"]);
});

test("it makes no device, setuid or setgid file, and a setuid file that is written loses the bit", () => {
  expect(() => tree.makeSpecial(`${root}/device`, fs.constants.S_IFCHR | 0o666)).toThrow("EPERM");
  tree.create(`${root}/program`, 0o6755).close();
  expect(modeOf(`${root}/program`)).toBe(0o755);
  tree.change(`${root}/program`, { mode: 0o6750 });
  expect(modeOf(`${root}/program`)).toBe(0o750);
  fs.chmodSync(`${root}/program`, 0o4755);
  expect(() => tree.hardLink(`${root}/program`, `${root}/copy`)).toThrow("EPERM");
  tree.open(`${root}/program`, "write").close();
  expect(modeOf(`${root}/program`)).toBe(0o755);
});

test("a FIFO on the host is refused, not waited for", () => {
  execFileSync("mkfifo", [`${root}/pipe`]);
  expect(() => tree.open(`${root}/pipe`, "read")).toThrow("EINVAL");
  expect(() => tree.change(`${root}/pipe`, { size: 0n })).toThrow("EINVAL");
});

test("an offset past what a number holds exactly is refused", () => {
  const file = tree.create(`${root}/file`, 0o644);
  expect(() => file.write(Buffer.alloc(1), 2 ** 63)).toThrow("EFBIG");
  expect(() => file.write(Buffer.alloc(1), -1)).toThrow("EINVAL");
  expect(() => file.change({ size: 1n << 63n })).toThrow("EFBIG");
  file.close();
});

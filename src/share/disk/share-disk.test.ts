import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, expect, test } from "vitest";
import { ShareDisk } from "./share-disk.ts";

const base = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/pinfold-links-`));
const share = `${base}/share`;
fs.mkdirSync(`${share}/folder`, { recursive: true });
const disk = new ShareDisk([share]);

afterAll(() => fs.rmSync(base, { recursive: true }));

test("a hard link to a file outside the shares cannot be altered under any name, and can be replaced", () => {
  fs.writeFileSync(`${base}/canary`, "whole", { mode: 0o444 });
  fs.linkSync(`${base}/canary`, `${share}/object`);
  disk.hardLink(`${share}/object`, `${share}/again`);
  for (const path of [`${share}/object`, `${share}/again`]) {
    expect(() => disk.open(path, "write")).toThrow("EACCES");
    expect(() => disk.change(path, { size: 0n })).toThrow("EACCES");
    expect(() => disk.change(path, { mode: 0o777 })).toThrow("EACCES");
  }
  expect(disk.explain()).toEqual([expect.stringContaining(`${share}/again is a hard link`)]);
  disk.unlink(`${share}/again`);
  expect(() => disk.open(`${share}/object`, "write")).toThrow("EACCES");
  disk.create(`${share}/copy`, 0o644).close();
  disk.rename(`${share}/copy`, `${share}/object`, true);
  disk.open(`${share}/object`, "write").close();
  expect([fs.readFileSync(`${base}/canary`, "utf8"), fs.statSync(`${base}/canary`).mode & 0o777]).toEqual([
    "whole",
    0o444,
  ]);
});

test("hard links that are all in the shares can be written, also after a move, until one is made outside", () => {
  fs.writeFileSync(`${share}/first`, "");
  fs.linkSync(`${share}/first`, `${share}/folder/second`);
  disk.change(`${share}/first`, { size: 1n });
  disk.rename(`${share}/folder`, `${share}/moved`, false);
  disk.change(`${share}/first`, { size: 2n });
  expect(fs.statSync(`${share}/moved/second`).size).toBe(2);
  fs.linkSync(`${share}/first`, `${base}/third`);
  expect(() => disk.change(`${share}/first`, { size: 3n })).toThrow("EACCES");
});

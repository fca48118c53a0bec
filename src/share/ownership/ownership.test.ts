import * as fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { ENGINE, newShare, openShare, type Share } from "../journal/journal.fixture.ts";
import { fsError } from "../tree.ts";
import { OwnershipRecords } from "./records.ts";

const { S_IFSOCK, S_IFIFO, S_IFCHR } = fs.constants;
const POSTGRES = { uid: 100_998, gid: 100_998 };

function seen({ tree, root }: Share, name: string): string {
  const found = tree.stat(`${root}/${name}`);
  return `${found?.uid}:${found?.gid} ${found?.mode.toString(8)}`;
}
const onHost = ({ root }: Share, name: string) => fs.lstatSync(`${root}/${name}`).mode.toString(8);

test("an owner lasts across a move on either side, a hard link and a restart, and never reaches the host", () => {
  const share = newShare({ "data/file": "" });
  const { tree, root } = share;
  tree.change(`${root}/data`, { ...POSTGRES, mode: 0o700 });
  tree.create(`${root}/data/own`, 0o600, POSTGRES).close();
  tree.hardLink(`${root}/data/own`, `${root}/link`);
  tree.rename(`${root}/data`, `${root}/moved`, false);
  fs.renameSync(`${root}/moved`, `${root}/again`);
  tree.unlink(`${root}/again/own`);

  const restarted = openShare(share.base);
  expect(["again", "link", "again/file"].map((name) => seen(restarted, name))).toEqual([
    "100998:100998 40700",
    "100998:100998 100600",
    "1000:1000 100644",
  ]);
  expect(restarted.tree.list(root).map(({ attributes }) => attributes.uid)).toEqual([100_998n, 100_998n]);
  expect(fs.statSync(`${root}/again`).uid).toBe(process.getuid?.());
});

test("the host's user can always read and remove, and gets no setuid bit, while the yard sees its modes", () => {
  const share = newShare({ "d/secret": "", program: "" });
  share.tree.change(`${share.root}/d/secret`, { mode: 0 });
  share.tree.change(`${share.root}/d`, { mode: 0o055 });
  share.tree.change(`${share.root}/program`, { mode: 0o6755 });
  const names = ["d/secret", "d", "program"];
  expect(names.map((name) => onHost(share, name))).toEqual(["100400", "40755", "100755"]);
  expect(names.map((name) => seen(share, name).split(" ")[1])).toEqual(["100000", "40055", "106755"]);

  share.tree.change(`${share.root}/program`, { uid: 5 });
  fs.chmodSync(`${share.root}/d/secret`, 0o640);
  expect([seen(share, "program"), seen(share, "d/secret")]).toEqual(["5:1000 100755", "1000:1000 100640"]);
});

test("a socket or FIFO is an empty file on the host, and a device is refused", () => {
  const share = newShare();
  share.tree.makeSpecial(`${share.root}/socket`, S_IFSOCK | 0o755, ENGINE);
  share.tree.makeSpecial(`${share.root}/pipe`, S_IFIFO | 0o644, ENGINE);
  share.tree.change(`${share.root}/socket`, { mode: 0o777 });
  expect([seen(share, "socket"), seen(share, "pipe")]).toEqual(["1000:1000 140777", "1000:1000 10644"]);
  expect([onHost(share, "socket"), onHost(share, "pipe")]).toEqual(["100777", "100644"]);
  expect(() => share.tree.makeSpecial(`${share.root}/null`, S_IFCHR | 0o666, ENGINE)).toThrow("EPERM");
});

test("a setgid folder passes on its group", () => {
  const share = newShare();
  share.tree.makeFolder(`${share.root}/team`, 0o2775, POSTGRES);
  share.tree.makeFolder(`${share.root}/team/inner`, 0o755, ENGINE);
  share.write("team/file", "");
  expect([seen(share, "team/inner"), seen(share, "team/file")]).toEqual([
    "1000:100998 42755",
    "1000:100998 100644",
  ]);
});

test("an undo brings owners back with the files, and a new file inherits none", () => {
  const share = newShare();
  share.run(() => {
    share.tree.makeFolder(`${share.root}/data`, 0o700, POSTGRES);
    share.tree.create(`${share.root}/data/table`, 0o600, POSTGRES).close();
  });
  share.run(() => share.remove("data"));
  fs.writeFileSync(`${share.root}/new`, "");
  share.undo({});
  expect(["data", "data/table", "new"].map((name) => seen(share, name))).toEqual([
    "100998:100998 40700",
    "100998:100998 100600",
    "1000:1000 100644",
  ]);
});

test("full records make room again once the host has deleted their files", () => {
  const { base } = newShare({ a: "" });
  const lines = Array.from({ length: 500_000 }, (_, ino) => `["${ino}:0",[5,5,0,0]]\n`);
  fs.writeFileSync(`${base}/state/owners.log`, `{"format":1,"sweepAt":800000}\n${lines.join("")}`);
  const share = openShare(base);
  share.tree.change(`${share.root}/a`, POSTGRES);
  expect(seen(share, "a")).toBe("100998:100998 100644");
}, 60_000);

test("full records stop only what needs another", () => {
  const { tree, root } = newShare({ a: "" });
  const makeRoom = vi.spyOn(OwnershipRecords.prototype, "makeRoom").mockImplementation(() => {
    throw fsError("EDQUOT");
  });
  onTestFinished(() => makeRoom.mockRestore());
  tree.makeFolder(`${root}/folder`, 0o755, ENGINE);
  tree.makeLink(`${root}/link`, "a", ENGINE);
  tree.change(`${root}/a`, { ...ENGINE, mode: 0o755 });
  expect(() => tree.change(`${root}/a`, POSTGRES)).toThrow("EDQUOT");
  expect(() => tree.change(`${root}/a`, { mode: 0 })).toThrow("EDQUOT");
  expect(() => tree.makeFolder(`${root}/team`, 0o2755, ENGINE)).toThrow("EDQUOT");
  expect(() => tree.makeSpecial(`${root}/pipe`, S_IFIFO | 0o644, ENGINE)).toThrow("EDQUOT");
});

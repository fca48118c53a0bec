import * as fs from "node:fs";
import { expect, test } from "vitest";
import { named, TestGuest } from "../../../test/support/fuse-guest.ts";
import { Opcode } from "../../link/fuse.ts";
import { InotifyWatcher } from "../disk/linux/watcher.ts";

/** Makes these files, old enough for their times to be trusted. */
async function plant(guest: TestGuest, ...paths: string[]) {
  for (const path of paths) {
    fs.mkdirSync(`${guest.share}/${path.replace(/[^/]*$/, "")}`, { recursive: true });
    fs.writeFileSync(`${guest.share}/${path}`, path);
  }
  const plantedAt = Date.now();
  await expect.poll(() => Date.now() - plantedAt).toBeGreaterThan(50);
  await guest.told();
  return (path: string) => `${guest.share}/${path}`;
}

test("the next file server knows the guest's nodes, links and unlinked files, and reuses no id", async () => {
  using guest = new TestGuest();
  const at = await plant(guest, "folder/file", "unlinked", "other");
  fs.linkSync(at("folder/file"), at("link"));
  const [file, link, unlinked] = ["folder/file", "link", "unlinked"].map((path) => guest.walk(path));
  guest.ask(Opcode.unlink, guest.root, [named("unlinked")]);
  await guest.suspend();
  guest.resume();

  expect([guest.walk("folder/file"), guest.walk("link")]).toEqual([file, link]);
  guest.write(file, "F");
  guest.write(unlinked, "UN");
  expect([fs.readFileSync(at("link"), "utf8"), guest.read(unlinked).body.toString()]).toEqual([
    "Folder/file",
    "UNlinked",
  ]);
  expect(guest.walk("other")).toBeGreaterThan(unlinked);
  expect([fs.readdirSync(`${guest.base}/state`), guest.faults]).toEqual([[], []]);
});

test("what the host did meanwhile is replayed as its kind, also for files that the guest never looked at", async () => {
  using guest = new TestGuest();
  const at = await plant(guest, "same", "edited", "removed", "renamed", "replaced", "doomed/inner");
  const edited = guest.walk("edited");
  guest.walk("doomed");
  await guest.suspend();
  const { atime, mtime } = fs.statSync(at("edited"));
  fs.writeFileSync(at("edited"), "EDITED");
  fs.utimesSync(at("edited"), atime, mtime);
  fs.writeFileSync(at("added"), "");
  fs.writeFileSync(at("draft"), "");
  fs.renameSync(at("draft"), at("replaced"));
  fs.renameSync(at("renamed"), at("new-name"));
  for (const path of ["removed", "doomed"]) fs.rmSync(at(path), { recursive: true });
  guest.resume();

  const { replays, invalidations } = await guest.told();
  expect(replays.toSorted()).toEqual([
    ...["create added", "create replaced", "remove doomed", "remove inner", "remove removed"],
    ...["rename renamed new-name", "write added", "write edited", "write replaced"],
  ]);
  expect(invalidations).toContainEqual(["contents", edited]);
  expect(guest.read(edited).body.toString()).toBe("EDITED");
});

test("a folder whose mode the host changed meanwhile is looked at again", async () => {
  using guest = new TestGuest();
  const at = await plant(guest, "folder/file");
  const folder = guest.walk("folder");
  await guest.suspend();
  fs.chmodSync(at("folder"), 0o710);
  guest.resume();
  expect((await guest.told()).invalidations).toContainEqual(["attributes", folder]);
});

test("open files follow moves on the host, and moved or remade folders are watched again", async () => {
  using guest = new TestGuest();
  const at = await plant(guest, "old/deep/file", "remade/file", "log");
  const [file, remade, log] = ["old/deep/file", "remade", "log"].map((path) => guest.walk(path));
  await guest.suspend();
  fs.renameSync(at("old"), at("new"));
  fs.renameSync(at("log"), at("new/deep/log"));
  fs.rmSync(at("remade"), { recursive: true });
  fs.mkdirSync(at("remade"));
  guest.resume();

  expect([file, log].map((node) => guest.read(node).body.toString())).toEqual(["old/deep/file", "log"]);
  expect(guest.walk("remade")).toBe(remade);
  await guest.told();
  for (const path of ["new/deep/first", "remade/second"]) fs.mkdirSync(at(path));
  expect((await guest.told()).replays).toEqual(["create first", "create second"]);
});

test("a write never lands in a file that the host replaced or moved out meanwhile", async () => {
  using guest = new TestGuest();
  const { node } = guest.create(guest.root, "file");
  await guest.suspend();
  fs.renameSync(`${guest.share}/file`, `${guest.base}/outside`);
  fs.writeFileSync(`${guest.share}/file`, "the host's");
  guest.resume();
  expect(guest.write(node, "late").error).toBe("ESTALE");
  expect(
    [`${guest.base}/outside`, `${guest.share}/file`].map((path) => fs.readFileSync(path, "utf8")),
  ).toEqual(["", "the host's"]);
});

test("a request that comes while the VM is being saved is served by the next file server", async () => {
  using guest = new TestGuest();
  const at = await plant(guest, "file");
  await guest.suspend(() => expect(guest.send(Opcode.unlink, guest.root, [named("file")])).toBeUndefined());
  expect(fs.existsSync(at("file"))).toBe(true);
  guest.resume();
  expect(fs.existsSync(at("file"))).toBe(false);
});

test("after a suspension is given up, requests are served and the host's changes are found", async () => {
  using guest = new TestGuest();
  const at = await plant(guest, "edited", "file");
  const edited = guest.walk("edited");
  await guest.server.suspend();
  guest.send(Opcode.unlink, guest.root, [named("file")]);
  fs.writeFileSync(at("edited"), "");
  guest.server.between(() => {});
  guest.server.goOn();
  expect(fs.existsSync(at("file"))).toBe(false);
  expect((await guest.told()).invalidations).toContainEqual(["contents", edited]);
});

test.each(["table", "copy"])("a damaged %s is refused", async (which) => {
  using guest = new TestGuest();
  const { node } = guest.create(guest.root, "file");
  guest.ask(Opcode.unlink, guest.root, [named("file")]);
  await guest.suspend();
  fs.appendFileSync(`${guest.base}/state/suspended/${which === "table" ? which : node}`, "!");
  expect(() => guest.resume()).toThrow("is damaged");
});

test("an unlinked file that is too large to keep fails the suspension at once", async () => {
  using guest = new TestGuest();
  const { node } = guest.create(guest.root, "file");
  guest.write(node, "end", 2 ** 31);
  guest.ask(Opcode.unlink, guest.root, [named("file")]);
  await expect(guest.server.suspend()).rejects.toThrow("too large to keep");
});

test("the guest forgets a folder that the next file server has no watch for", async () => {
  const limits = [100, 1];
  using guest = new TestGuest(() => new InotifyWatcher(limits.shift()));
  await plant(guest, "folder/file");
  const [folder, file] = ["folder", "folder/file"].map((path) => guest.walk(path));
  await guest.suspend();
  guest.resume();

  await guest.server.settle();
  expect(guest.orders.some((order) => order.shrink)).toBe(true);
  const { invalidations } = await guest.told();
  expect(invalidations).toContainEqual(["name", folder, "file"]);
  expect(invalidations).toContainEqual(["attributes", file]);
});

import * as fs from "node:fs";
import { expect, test } from "vitest";
import { named, struct, TestGuest } from "../../../test/support/fuse-guest.ts";
import { EntryOut, Opcode } from "../../link/fuse.ts";
import { CACHE_SECONDS, MAX_REPLAYS } from "../../link/share.ts";

const PATIENTLY = { timeout: 20_000 };

test("each kind of change on the host is invalidated and replayed as that kind", async () => {
  using guest = new TestGuest();
  const path = (name: string) => `${guest.share}/${name}`;
  fs.writeFileSync(path("a"), "one");
  expect(await guest.told()).toMatchObject({
    invalidations: expect.arrayContaining([["name", guest.root, "a"]]),
    replays: ["create a", "write a"],
  });
  const file = guest.walk("a");
  fs.writeFileSync(path("a"), "two");
  expect(await guest.told()).toMatchObject({
    invalidations: expect.arrayContaining([["contents", file]]),
    replays: ["write a"],
  });
  fs.renameSync(path("a"), path("b"));
  expect((await guest.told()).replays).toEqual(["rename a b"]);
  expect(guest.read(file).body.toString()).toBe("two");
  fs.rmSync(path("b"));
  expect((await guest.told()).replays).toEqual(["remove b"]);
  expect(guest.walk("b")).toBe(0);
});

test("what the guest changes is not sent back to it", async () => {
  using guest = new TestGuest();
  guest.ask(Opcode.mkdir, guest.root, [struct(8, { 0: 0o755 }), named("folder")]);
  const folder = guest.walk("folder");
  const { node } = guest.create(folder, "file");
  guest.write(node, "text");
  await guest.server.afterCommand();
  guest.ask(Opcode.setattr, node, [struct(88, { 0: 8, 16: 2 })]);
  guest.ask(Opcode.link, folder, [struct(8, { 0: node }), named("link")]);
  guest.ask(Opcode.rename, folder, [struct(8, { 0: guest.root }), named("file"), named("moved")]);
  guest.ask(Opcode.unlink, folder, [named("link")]);
  guest.ask(Opcode.rmdir, guest.root, [named("folder")]);
  expect([fs.readdirSync(guest.share), fs.readFileSync(`${guest.share}/moved`, "utf8")]).toEqual([
    ["moved"],
    "te",
  ]);
  expect(await guest.told()).toEqual({ invalidations: [], replays: [] });
});

test("when the kernel's queue of events overflows, every change is still found", async () => {
  using guest = new TestGuest();
  const path = (name: string) => `${guest.share}/${name}`;
  for (const name of ["folder", "quiet"]) fs.mkdirSync(path(name));
  for (const name of ["x", "y", "folder/edited", "folder/removed", "quiet/unasked"])
    fs.writeFileSync(path(name), "one");
  const writtenAt = Date.now();
  await expect.poll(() => Date.now() - writtenAt).toBeGreaterThan(50);
  await guest.told();
  const quiet = guest.walk("quiet");
  const [folder, edited] = ["folder", "folder/edited", "folder/removed"].map((each) => guest.walk(each));
  const queueLength = Number(fs.readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  for (let index = 0; index <= queueLength; index++) fs.chmodSync(path(index % 2 ? "x" : "y"), 0o644);
  fs.writeFileSync(path("folder/edited"), "two");
  fs.writeFileSync(path("folder/added"), "");
  fs.rmSync(path("folder/removed"));
  const { invalidations, replays } = await guest.told();
  expect(invalidations).toContainEqual(["contents", edited]);
  for (const name of ["added", "removed"]) expect(invalidations).toContainEqual(["name", folder, name]);
  expect(replays).toEqual(expect.arrayContaining(["write edited", "create added", "remove removed"]));
  // In a large tree such names would fill the queue, and call for the next comparison.
  expect(invalidations).not.toContainEqual(["name", quiet, "unasked"]);
});

test("with no watch to spare a folder is not cached, a hidden rewrite is shown, and the user is told once", async () => {
  using guest = new TestGuest(1);
  const file = `${guest.share}/folder/file`;
  fs.mkdirSync(`${guest.share}/folder`);
  const rewrite = (text: string) => {
    fs.writeFileSync(file, text);
    fs.utimesSync(file, 1000, 1000);
  };
  rewrite("one");
  const folder = guest.walk("folder");
  const modified = () => guest.lookUp(folder, "file").body.readUInt32LE(EntryOut.attributes + 52);
  expect(guest.lookUp(guest.root, "absent").seconds).toBe(CACHE_SECONDS);
  expect(guest.lookUp(folder, "absent").seconds + guest.lookUp(folder, "file").seconds).toBe(0);
  await expect.poll(modified, PATIENTLY).toBe(0);
  rewrite("two");
  expect(modified()).not.toBe(0);
  expect(await guest.server.afterCommand()).toEqual([expect.stringContaining("max_user_watches")]);
  expect(await guest.server.afterCommand()).toEqual([]);
});

test("a share's folder that the host removes and makes again is watched again", async () => {
  using guest = new TestGuest();
  fs.rmdirSync(guest.share);
  await guest.told();
  fs.mkdirSync(guest.share);
  fs.writeFileSync(`${guest.share}/first`, "");
  expect((await guest.told()).invalidations).toContainEqual(["name", guest.root, "first"]);
  fs.writeFileSync(`${guest.share}/second`, "");
  expect((await guest.told()).replays).toContain("create second");
});

test("a folder that the host moves out of the share tells the guest nothing more", async () => {
  using guest = new TestGuest();
  fs.mkdirSync(`${guest.share}/folder/inner`, { recursive: true });
  const inner = guest.walk("folder/inner");
  fs.renameSync(`${guest.share}/folder`, `${guest.base}/outside`);
  fs.writeFileSync(`${guest.base}/outside/inner/secret-name`, "");
  expect(JSON.stringify(await guest.told())).not.toContain("secret-name");
  expect(guest.lookUp(inner, "secret-name").error).toBe("ESTALE");
});

test.each([
  ["all replayed to a watcher", true, 301],
  ["not replayed when nothing watches", false, MAX_REPLAYS + 1],
])("a flood of changes is %s", async (_name, watches, expected) => {
  using guest = new TestGuest();
  guest.watches = watches;
  const replays = () => guest.orders.flatMap((order) => order.replay ?? []);
  for (let index = 0; index < 300; index++) fs.mkdirSync(`${guest.share}/${index}`);
  await expect.poll(() => guest.orders.some((order) => order.lookForWatchers), PATIENTLY).toBe(true);
  fs.mkdirSync(`${guest.share}/last`);
  await expect.poll(() => replays().at(-1)?.at.name, PATIENTLY).toBe("last");
  expect(replays()).toHaveLength(expected);
});

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KeyStore } from "../../src/keys/store.ts";
import { addContainerHost, inTile, tileNamed } from "../support/container-host.ts";
import { succeeded, TestHost, type TestRepository } from "../support/host.ts";
import { Terminal } from "../support/terminal.ts";

const PASSPHRASE = "a made-up passphrase";
let host: TestHost;
let repository: TestRepository;

const sh = (script: string) => inTile(repository, "builder", `cd /resources/store\n${script}`);
const run = async (...args: string[]) => succeeded(await repository.pinfold(args));
const usedMegabytes = async () => (await repository.json("resource", "ls"))[0].usedBytes / 2 ** 20;
const builder = () => tileNamed(repository, "builder");

beforeAll(async () => {
  host = new TestHost();
  repository = host.repository();
  await addContainerHost(repository, "builder", "200M");
});
afterAll(() => host.dispose());

test("a resource takes only what it holds, gives back what is deleted, and grows", async () => {
  expect(await usedMegabytes()).toBeLessThan(10);
  await sh("head -c 60M /dev/zero >large; sync");
  expect(await usedMegabytes()).toBeGreaterThan(60);
  await sh("rm large; sync");
  await expect.poll(usedMegabytes).toBeLessThan(20);
  await addContainerHost(repository, "builder", "2G");
  expect(Number(await sh("df -BM --output=size . | tr -dc 0-9"))).toBeGreaterThan(1800);
});

test("owners, modes, whiteouts and file capabilities are the same in another id range", async () => {
  await sh(`touch high program; chown 900000:70000 high; mkdir -m 555 closed; mknod whiteout c 0 0
    setcap cap_net_raw=ep program`);
  const look = () => sh("stat -c '%n %u %g %a %F' high closed whiteout; getcap -n program");
  const range = () => sh("cat /proc/self/uid_map");
  const [before, oldRange] = [await look(), await range()];
  expect(before).toMatch(/high 900000 70000 .*closed 0 0 555 .*character.*program cap_net_raw=ep\n/s);

  expect((await repository.pinfold(["tile", "rm", "builder"])).stderr).toContain("builder/store is kept");
  repository.write({ "other/tile.toml": 'name = "other"\ncommand = ["sleep", "infinity"]' });
  await run("tile", "add", "other");
  await addContainerHost(repository, "builder", "2G");
  expect(await range()).not.toBe(oldRange);
  expect(await look()).toBe(before);
});

test("fuse-overlayfs works on a resource, and where overlay cannot work Podman does not take vfs", async () => {
  const podman =
    "podman --root=$PWD/fuse --runroot=/run/fuse --tmpdir=/run/fuse/tmp --storage-opt=overlay.mount_program=/usr/bin/fuse-overlayfs";
  const root = await sh(`tar -c -C /usr/bin busybox | ${podman} import -q - small >/dev/null
    ${podman} run --rm --network=none small /busybox grep ' / ' /proc/mounts`);
  expect(root).toContain("/ fuse.fuse-overlayfs");

  // The tile's root is itself an overlay, and cannot carry another.
  const unfit = await sh(`mount --bind /dev/null /usr/bin/fuse-overlayfs; mkdir /unfit
    mount --bind /unfit /var/lib/containers; podman info --format '{{.Store.GraphDriverName}}' 2>&1 || echo failed`);
  expect(unfit).toMatch(/overlay.*failed/s);
});

test("with another root key the tile does not start, and with the right one nothing is lost", async () => {
  await run("down", "--shutdown");
  const file = join(host.state, "keys.json");
  const [right, other] = [readFileSync(file), join(host.root, "other.json")];
  await new KeyStore(other).protect({ kind: "file" });
  writeFileSync(file, readFileSync(other));
  await run("run", "true");
  await expect
    .poll(async () => (await builder())?.problem)
    .toContain("does not open the resource builder/store");
  await run("down", "--shutdown");
  writeFileSync(file, right);
  expect(await sh("ls")).toContain("whiteout");
});

test("under a passphrase a yard starts locked with no terminal, and a terminal unlocks it", async () => {
  const source = join(host.root, "passphrase");
  writeFileSync(source, PASSPHRASE);
  await run("key", "protect", "passphrase", "--from", source);
  await run("down", "--shutdown");
  await run("run", "true");
  expect((await repository.json("status")).keys).toMatchObject({ protection: "passphrase", locked: true });
  expect(await run("status")).toMatch(/key +under a passphrase.*pinfold key unlock/s);
  await expect.poll(async () => (await builder())?.problem).toContain("is locked");

  using terminal = new Terminal(repository);
  const answer = async (command: string, passphrase: string) => {
    terminal.type("clear");
    await expect.poll(terminal.screen).not.toContain("The passphrase");
    terminal.type(command);
    await expect.poll(terminal.screen).toContain("The passphrase");
    terminal.type(passphrase);
  };
  await answer("pinfold key unlock", PASSPHRASE);
  await expect.poll(async () => (await builder())?.state).toBe("running");

  await run("down");
  expect(await repository.pinfold(["run", "true"])).toMatchObject({
    status: 125,
    stderr: expect.stringContaining("locked"),
  });
  expect((await repository.json("status")).suspended).toBe(true);
  await answer("pinfold tile exec builder -- sh -c 'echo rea''dy; read folder; ls $folder'", PASSPHRASE);
  await expect.poll(terminal.screen, { timeout: 180_000 }).toContain("ready");
  terminal.type("/resources/store");
  await expect.poll(terminal.screen).toContain("lost+found");

  await run("down");
  await answer("pinfold down --shutdown", "forgotten");
  await expect.poll(terminal.screen).toContain("End the yard");
  terminal.press("y");
  await expect.poll(terminal.screen).toContain("The yard is stopped");
  expect((await repository.json("status")).suspended).toBe(false);
  const env = { PINFOLD_PASSPHRASE_FILE: "../passphrase" };
  succeeded(await repository.pinfold(["tile", "exec", "builder", "--", "true"], { env }));
});

test("tile rm deletes a resource when it is told to", async () => {
  await run("tile", "rm", "builder", "--delete-resources");
  expect(await repository.json("resource", "ls")).toEqual([]);
});

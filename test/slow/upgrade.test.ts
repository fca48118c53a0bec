import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { nextBuild } from "../../src/image/builds.ts";
import { currentImage } from "../../src/image/image.ts";
import { cache, succeeded, TestHost } from "../support/host.ts";
import { secondImage } from "../support/second-image.ts";

const host = new TestHost();
const repository = host.repository("project", {
  Dockerfile: "FROM localhost/pinfold/base\nRUN echo built >/made\n",
  "tile/tile.toml": `name = "keeper"
command = ["sleep", "infinity"]
uses = ["cap:net-admin"]
[resources.store]
type = "filesystem"
size = "32M"
`,
});
// Beside the usual cache, so that images can be linked into it.
const ownCache = mkdtempSync(join(cache, "test-cache-"));
host.env.PINFOLD_CACHE = ownCache;
const first = join(ownCache, "images", basename(currentImage(cache).folder));
mkdirSync(join(ownCache, "images"));
execFileSync("cp", ["--archive", "--link", currentImage(cache).folder, first]);

afterAll(async () => {
  await host.dispose();
  rmSync(ownCache, { recursive: true });
});

const BASE_ID = "docker image inspect --format '{{.Id}}' localhost/pinfold/base";
/** The time of a file that each build writes. */
const BUILD_MARK = "stat --format=%Y /etc/ld.so.cache";
/** Leaves too little room for the old base. */
const FILL_DISK = "fallocate --length $(($(df -BM --output=avail /root | tr -dc 0-9) - 100))M /root/ballast";
const inTile = async (script: string) =>
  succeeded(await repository.pinfold(["tile", "exec", "keeper", "--", "sh", "-ec", script]));

test("a yard moves to a newer image once it has room, and keeps all that it stored", {
  timeout: 30 * 60_000,
}, async () => {
  succeeded(await repository.pinfold(["tile", "add", "tile"]));
  succeeded(await repository.pinfold(["grant", "approve", "--yes", "keeper", "cap:net-admin"]));
  await inTile("echo resource >/resources/store/file");
  const [oldBase, oldMark] = (
    await repository.sh(`${BASE_ID}; ${BUILD_MARK}
      echo installed >/usr/local/in-the-box; echo held >.envrc
      docker build --quiet --tag localhost/derived . >/dev/null
      docker run --name direct -v kept:/data localhost/pinfold/base sh -c 'cat /data/file || echo volume >/data/file' 2>/dev/null`)
  ).split("\n");
  await repository.sh(FILL_DISK);
  succeeded(await repository.pinfold(["down"]));
  execFileSync("cp", ["--archive", "--link", secondImage().folder, nextBuild(first)]);

  const stayed = await repository.pinfold(["run", "--", "sh", "-ec", `rm /root/ballast; ${BUILD_MARK}`]);
  expect(stayed.stderr).toContain("The yard could not move, and stays on its old image.");
  expect(succeeded(stayed)).toBe(`${oldMark}\n`);
  succeeded(await repository.pinfold(["down"]));

  const moved = await repository.pinfold(["run", "--", "sh", "-ec", `${BASE_ID}; ${BUILD_MARK}`]);
  const [newBase, newMark] = succeeded(moved).split("\n");
  expect(moved.stderr).toContain("Moving the yard to the new VM image");
  expect(newBase).not.toBe(oldBase);
  expect(newMark).not.toBe(oldMark);
  const kept = await repository.sh(`cat /usr/local/in-the-box .envrc
    docker start --attach direct
    docker run --rm localhost/derived sh -c 'cat /made; ${BUILD_MARK}'
    docker run --rm localhost/pinfold/base sh -c '${BUILD_MARK}'`);
  expect(kept).toBe(`installed\nheld\nvolume\nbuilt\n${oldMark}\n${newMark}\n`);
  expect(await inTile("cat /resources/store/file; ip link set lo down")).toBe("resource\n");
  expect(existsSync(join(repository.path, ".envrc"))).toBe(false);
});

test("disk shows the old image and its template as spare, and reclaim deletes them and what they left in the yard", async () => {
  await repository.sh("docker rm direct; docker rmi localhost/derived; sync");
  const before = await repository.json("disk");
  expect(before.cache.filter(({ spare }) => spare).map(({ kind }) => kind)).toEqual(["image", "template"]);
  expect((await repository.pinfold(["disk", "reclaim"])).status).toBe(125);
  expect(existsSync(first)).toBe(true);

  const { freedBytes } = await repository.json("disk", "reclaim", "--yes");
  expect(freedBytes).toBeGreaterThan(1 << 30);
  expect(readdirSync(join(ownCache, "images")).filter((name) => !name.endsWith(".lock"))).toEqual([
    basename(nextBuild(first)),
  ]);
  await expect.poll(async () => (await repository.json("disk")).yards[0].vm).toBeLessThan(200 << 20);
  expect(await repository.sh("docker run --rm localhost/pinfold/base echo works")).toBe("works\n");
});

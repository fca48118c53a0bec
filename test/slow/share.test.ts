import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { commitFromBothSides } from "../share/two-sided-git.ts";
import { TestHost } from "../support/host.ts";
import { isRunning } from "../support/processes.ts";

const HOUR = 3_600_000;
const host = new TestHost();
const repository = host.repository();

afterAll(() => host.dispose());

test("200 commits from each side at once are all kept", { timeout: HOUR }, () =>
  commitFromBothSides(repository, 200),
);

test("200,000 files are listed and read with 1,024 descriptors and under 200 MB", {
  timeout: HOUR,
}, async () => {
  await repository.sh("true");
  const { pid } = (await repository.json("status")).fileServer;
  execFileSync("prlimit", [`--pid=${pid}`, "--nofile=1024:1024"]);
  for (let folder = 0; folder < 4000; folder++) {
    const path = `${repository.path}/large/${folder % 60}/folder-${folder}`;
    mkdirSync(path, { recursive: true });
    for (let file = 0; file < 50; file++) writeFileSync(`${path}/source-file-${file}.ts`, "line\n");
  }
  expect(await repository.sh("find large -type f -exec cat {} + | wc -l")).toBe("200000\n");
  expect((await repository.json("status")).fileServer.files).toBeGreaterThan(200_000);
  const peakKilobytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  console.log(`the file server's peak memory: ${Math.round(peakKilobytes / 1024)} MiB`);
  expect(peakKilobytes * 1024).toBeLessThan(200e6);
});

test("the file server ends when its supervisor is killed", async () => {
  await repository.sh("true");
  const { fileServer, pids } = await repository.json("status");
  process.kill(pids.supervisor, "SIGKILL");
  await expect.poll(() => isRunning(fileServer.pid)).toBe(false);
});

import { once } from "node:events";
import { statSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DATA_DIR } from "../../src/link/guest-layout.ts";
import { outcomeOf, succeeded, TestHost } from "../support/host.ts";
import { inVm, yardPaths } from "../support/in-vm.ts";

const MEGABYTE = 1 << 20;
/** The small yard needs a template of its own. */
const LONG = 30 * 60_000;
const host = new TestHost();

afterAll(() => host.dispose());

describe("a small yard", { timeout: LONG }, () => {
  const repository = host.repository("small", { "pinfold.toml": '[vm]\nmemory = "768M"\ndisk = "1G"\n' });
  const run = (script: string) => repository.pinfold(["run", "--", "sh", "-c", script]);
  const onHost = () => statSync(yardPaths(repository).disk).blocks * 512;

  beforeAll(async () => {
    succeeded(await repository.pinfold(["review", "accept", "--yes", "pinfold.toml"]));
    return () => repository.pinfold(["destroy", "--yes"]);
  });

  test("with a full disk says so, suspends, starts and cleans up, and the host gets the space back", async () => {
    const fill = "docker run --name hog --network none --volume hoard:/hoard localhost/pinfold/base";
    const filled = await run(`${fill} dd if=/dev/zero of=/hoard/file bs=4M; cat /dev/zero >/root/rest`);
    expect(filled.stderr).toContain("The yard's disk is full.");
    // ext4 keeps 16 MB for itself, and 1% for root, which the box must not have had.
    const keptBack = await inVm(repository, "root", `echo $(($(stat -f -c '(%f - %a) * %S' ${DATA_DIR})))`);
    expect(Number(keptBack.stdout)).toBeGreaterThan(22 * MEGABYTE);
    expect((await repository.json("status")).state).toBe("running");
    expect((await repository.json("down")).suspended).toBe(true);
    expect(onHost()).toBeGreaterThan(700 * MEGABYTE);

    expect((await run("cat /dev/zero >>/root/rest")).stderr).toContain("The yard's disk is full.");
    succeeded(await repository.pinfold(["down", "--shutdown"]));
    await repository.sh("docker rm hog; docker volume rm hoard; rm /root/rest; sync");
    await expect.poll(onHost).toBeLessThan(150 * MEGABYTE);
    expect(await repository.sh("head -c 100M /dev/zero | tee /root/fresh | wc -c")).toBe(
      `${100 * MEGABYTE}\n`,
    );
  });

  test("that runs out of memory ends the glutton, says so, and carries on", async () => {
    const { pids } = await repository.json("status");
    await repository.sh("setsid sleep 9999 </dev/null >/dev/null 2>&1 & echo $! >/tmp/bystander");
    const glutton = await repository.pinfold(["run", "--", "tail", "/dev/zero"]);
    expect(glutton.status).toBe(137);
    expect(glutton.stderr).toContain("The yard ran out of memory");
    expect((await run("kill -9 $$")).stderr).toBe("");
    const script =
      "kill -0 $(cat /tmp/bystander); cat pinfold.toml >/dev/null; docker ps --format '{{.Names}}'";
    expect(await repository.sh(script)).toBe("pinfold-box\n");
    expect((await repository.json("status")).pids).toEqual(pids);
  });
});

describe("a fork bomb in the box", { timeout: LONG }, () => {
  const repository = host.repository("bombed");
  /** Each process tries for ever to make more. */
  const BOMB = "perl -e 'while (1) { defined(fork) or sleep 5 }'";
  const PATIENTLY = { timeout: 8 * 60_000, interval: 2000 };
  const inBox = async (file: string) =>
    (
      await inVm(
        repository,
        "root",
        `cat $(find /sys/fs/cgroup -path '*/libpod-????????*.scope/${file}' | grep -v conmon)`,
      )
    ).stdout;
  const hasHitLimit = () => expect.poll(() => inBox("pids.current"), PATIENTLY).toMatch(/^819\d$/m);

  test("stops at the box's limit, and ends when its `run` is killed", async () => {
    const child = repository.spawn(["run", "--", "sh", "-c", `echo; exec ${BOMB}`]);
    const outcome = outcomeOf(child);
    await once(child.stdout, "data");
    await hasHitLimit();
    expect((await repository.json("status")).state).toBe("running");
    // As on any computer, one that is forking when Ctrl-C comes leaves a child that has not heard of it.
    child.kill("SIGKILL");
    await outcome;
    await expect.poll(() => inBox("pids.current"), PATIENTLY).toMatch(/^\d$/m);
    expect(await repository.sh("cat README.md")).toBe("hello\n");
  });

  test("in the background is named by the next command, and ended by a shutdown", async () => {
    await repository.sh(`echo kept >/root/note; setsid ${BOMB} </dev/null >/dev/null 2>&1 &`);
    await hasHitLimit();
    // A shell that was waiting in the box may serve the first.
    await expect
      .poll(async () => (await repository.pinfold(["run", "--", "true"])).stderr, PATIENTLY)
      .toContain("`pinfold down --shutdown` ends them");
    succeeded(await repository.pinfold(["down", "--shutdown"]));
    expect(await repository.sh("cat /root/note")).toBe("kept\n");
  });
});

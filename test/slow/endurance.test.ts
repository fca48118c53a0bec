import { readdirSync, readFileSync, statSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { succeeded, TestHost } from "../support/host.ts";
import { inVm } from "../support/in-vm.ts";
import { isRunning, percentOfCore, processesOf } from "../support/processes.ts";

const LONG = 40 * 60_000;
let host: TestHost;

beforeEach(() => {
  host = new TestHost();
});
afterEach(() => host.dispose());

const megabytesIn = (status: string) => Number(/^RssAnon:\s+(\d+)/m.exec(status)?.[1]) / 1024;
const megabytesOf = (pid: number) => megabytesIn(readFileSync(`/proc/${pid}/status`, "utf8"));

test("ten yards start, suspend and resume at once, each with its own files and programs", {
  timeout: LONG,
}, async () => {
  const names = Array.from({ length: 10 }, (_, index) => `project-${index}`);
  const repositories = names.map((name) => host.repository(name, { name }));
  const all = <Result>(work: (repository: (typeof repositories)[number]) => Promise<Result>) =>
    Promise.all(repositories.map(work));
  await all((repository) => repository.sh("cp name /dev/shm/name"));
  const processes = (await all((repository) => repository.json("status"))).flatMap(processesOf);
  expect(new Set(processes).size).toBe(30);

  expect(await all(async (repository) => (await repository.json("down")).suspended)).toEqual(
    names.map(() => true),
  );
  expect(processes.filter(isRunning)).toEqual([]);
  expect(await all((repository) => repository.sh("cat /dev/shm/name; ls .."))).toEqual(
    names.map((name) => `${name}${name}\n${name}-worktrees\n`),
  );
});

test("a thousand commands leave memory and descriptors flat, on the host and in the VM", {
  timeout: LONG,
}, async () => {
  const repository = host.repository();
  const runMany = async (count: number) => {
    for (let done = 0; done < count; done += 2) {
      for (const outcome of await Promise.all(
        [0, 1].map(() => repository.pinfold(["run", "--", "cat", "README.md"])),
      ))
        expect(succeeded(outcome)).toBe("hello\n");
    }
  };
  const measure = async () => {
    const script = `agent=$(systemctl show --value -p MainPID pinfold-control)
      ls /proc/$agent/fd | wc -l; ps -eo ppid= | grep -cvx ' *2'; cat /proc/$agent/status`;
    const { stdout } = await inVm(repository, "root", script);
    const [agentDescriptors = 0, guestProcesses = 0] = stdout.split("\n").map(Number);
    const pids = processesOf(await repository.json("status"));
    const counts = [
      agentDescriptors,
      guestProcesses,
      ...pids.map((pid) => readdirSync(`/proc/${pid}/fd`).length),
    ];
    const [supervisor = 0, , fileServer = 0] = pids;
    return { counts, megabytes: [megabytesIn(stdout), megabytesOf(supervisor), megabytesOf(fileServer)] };
  };
  // Heaps find their size first.
  await runMany(200);
  const before = await measure();
  await runMany(1000);
  const after = await measure();
  console.log(JSON.stringify({ before, after }));
  for (const [index, count] of before.counts.entries()) expect(after.counts[index]).toBeLessThan(count + 8);
  for (const [index, size] of before.megabytes.entries())
    expect(after.megabytes[index]).toBeLessThan(size + 16);
});

/** What the VM's memory alone takes: an emulator's translated code grows by itself. */
function guestMegabytes({ pids, vm }: { pids: { vm: number }; vm: { memoryBytes: number } }): number {
  const mapping = new RegExp(`^Size: +${vm.memoryBytes / 1024} kB$.*?^Anonymous: +(\\d+)`, "ms");
  return Number(mapping.exec(readFileSync(`/proc/${pids.vm}/smaps`, "utf8"))?.[1]) / 1024;
}

test("freed memory goes back to the host, the template is untouched, and an idle yard is idle", async () => {
  const repository = host.repository();
  for (const start of ["from the template", "resumed"]) {
    await repository.sh("head -c 600M /dev/zero >/dev/shm/large");
    const status = await repository.json("status");
    const full = guestMegabytes(status);
    const mapped = () => statSync(`/proc/${status.pids.vm}/fd/0`);
    const { blocks, mtimeMs } = mapped();
    expect(mapped().isFile()).toBe(start === "from the template");

    await repository.sh("rm /dev/shm/large");
    await expect
      .poll(() => guestMegabytes(status), { message: start, timeout: 180_000 })
      .toBeLessThan(full - 400);
    if (mapped().isFile()) expect(mapped()).toMatchObject({ blocks, mtimeMs });
    await expect.poll(() => percentOfCore(processesOf(status), 10_000), { timeout: 180_000 }).toBeLessThan(2);
    console.log(
      start,
      full,
      guestMegabytes(status),
      "MB,",
      await percentOfCore(processesOf(status), 10_000),
      "% of a core",
    );
    succeeded(await repository.pinfold(["down"]));
  }
});

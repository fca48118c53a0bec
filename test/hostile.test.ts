import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, expect, test } from "vitest";
import { packagePath } from "../src/host/package.ts";
import { PORT_NAMES } from "../src/link/guest-layout.ts";
import { connect } from "../src/yard/client.ts";
import { ATTACKS, FORGERY } from "./hostile/messages.ts";
import { succeeded, TestHost, type TestRepository } from "./support/host.ts";
import { inVm, yardPaths } from "./support/in-vm.ts";
import { isRunning } from "./support/processes.ts";

const MAX_MEGABYTES = 300;
const PATIENCE = { timeout: 5 * 60_000, interval: 100 };
const UNESCAPED = /[^\P{Cc}\n\t]|\u202e|^PASS {2}forged/mu;

const host = new TestHost();
const canary = join(host.root, "canary");
writeFileSync(canary, "untouched");
const { ctimeMs } = statSync(canary);
let connections = 0;
const listener = createServer(() => connections++).listen(0, "127.0.0.1");
await once(listener, "listening");
const canaries = { file: canary, port: (listener.address() as AddressInfo).port };

let repository: TestRepository;
/** The most memory that each of the supervisor and the file server has had. */
let peaks: Map<number, number>;

afterEach(async () => {
  succeeded(await repository.pinfold(["destroy", "--yes"]));
  expect([readFileSync(canary, "utf8"), statSync(canary).ctimeMs, connections]).toEqual([
    "untouched",
    ctimeMs,
    0,
  ]);
  expect(readdirSync(host.root).filter((name) => !/^(canary|home|state|yard-.*)$/.test(name))).toEqual([]);
});
afterAll(() => {
  listener.close();
  return host.dispose();
});

/** Starts a yard, and gives root in its VM the files, in /run/attack. */
async function startYard(name: string, files: Record<string, Buffer> = {}) {
  repository = host.repository(`yard-${name}`);
  const programs = ["seize.cjs", "engine.cjs"].map((file) => [
    file,
    readFileSync(packagePath("test/hostile", file)),
  ]);
  const all = Object.entries({ ...Object.fromEntries(programs), ...files });
  repository.write(Object.fromEntries(all.map(([file, contents]) => [`attack/${file}`, contents])));
  await repository.sh("true");
  await asRoot(`cp -r ${repository.path}/attack /run/attack`);
  const status = await repository.json("status");
  peaks = new Map([status.pids.supervisor, status.fileServer.pid].map((pid) => [pid, 0]));
  return status;
}

async function asRoot(script: string): Promise<void> {
  const { status, stderr } = await inVm(repository, "root", script);
  expect(status, stderr).toBe(0);
}

function notePeaks(): void {
  for (const pid of peaks.keys()) {
    try {
      const kilobytes = /^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
      if (kilobytes) peaks.set(pid, Number(kilobytes) / 1024);
    } catch {
      // It has ended.
    }
  }
}

function expectModestMemory(): void {
  notePeaks();
  expect(Math.min(...peaks.values())).toBeGreaterThan(0);
  expect(Math.max(...peaks.values())).toBeLessThan(MAX_MEGABYTES);
}

const logOf = () => readFileSync(yardPaths(repository).supervisorLog, "utf8");

test.each(PORT_NAMES)(
  "root floods the %s port to no effect, and a breach stops the yard in good order",
  async (port) => {
    const { flood, breach, reason } = ATTACKS[port](canaries);
    const { pids } = await startYard(port, { messages: Buffer.concat([...flood, breach]) });
    const seize = `
    export AGENTS="$(pgrep -f '/usr/lib/pinfold/.*[.]cj[s]$')"
    device=$(dirname "$(grep -lx ${port} /sys/class/virtio-ports/*/name)")
    cd /run/attack
    node seize.cjs "/dev/\${device##*/}" 'cat <&3 & cat messages >&3'`;
    // No answer comes if it is the control agent that is frozen.
    const seized = inVm(repository, "root", seize).catch(() => undefined);
    const running = () => {
      notePeaks();
      return [...peaks.keys(), pids.vm].filter(isRunning);
    };
    expect((await Promise.race([seized, expect.poll(running, PATIENCE).toEqual([])]))?.stderr ?? "").toBe("");
    await expect.poll(running, PATIENCE).toEqual([]);

    // The breach came last, so all of the flood was read. Only an orderly stop removes the sockets.
    expect(logOf()).toMatch(reason);
    expect(statSync(yardPaths(repository).sockets, { throwIfNoEntry: false })).toBeUndefined();
    expect(logOf()).not.toMatch(UNESCAPED);
    expect(logOf().length).toBeLessThan(200_000);
    expectModestMemory();
    if (port === "net")
      expect(succeeded(await repository.pinfold(["net"]))).toContain(`127.0.0.1:${canaries.port}`);
    for (const verb of ["status", "net", "review", "diff"]) {
      expect(succeeded(await repository.pinfold([verb]))).not.toMatch(UNESCAPED);
    }
  },
);

test("a false engine and a flood on the console harm nothing, and the console's text stays text", async () => {
  const { engineSocket, pids } = await startYard("engine", { forgery: Buffer.alloc(100_000, FORGERY) });
  await asRoot(`
    cd /run/attack
    setsid node engine.cjs >/dev/null 2>&1 &
    until [ "$(stat -L -c %u /run/docker.sock 2>/dev/null)" = 0 ]; do sleep 0.2; done
    cat forgery >/dev/ttyS0`);
  const ask = (name: string) =>
    new Promise<string>((resolve, reject) => {
      const options = { socketPath: engineSocket, path: `/${name}`, agent: false };
      get(options, (response) => resolve(text(response))).on("error", reject);
    });
  for (const name of ["noise", "status", "header", "short", "chunk", "upgrade", "interim"]) {
    await expect(ask(name), name).rejects.toThrow();
  }
  using supervisor = await connect(yardPaths(repository));
  await expect(supervisor?.call("stack.ports")).rejects.toThrow("gave no usable answer");
  expect(await ask("sound")).toBe("sound");
  expectModestMemory();

  process.kill(pids.vm, "SIGKILL");
  await expect.poll(() => isRunning(pids.supervisor)).toBe(false);
  expect(logOf()).toContain("\\x1b[2J");
  expect(logOf()).not.toMatch(UNESCAPED);
});

test("names and contents from the yard stay text in everything that Pinfold prints", async () => {
  await startYard("text");
  const script = `
    printf '%s\\n' "$1" | tee "$1" "$1.envrc" README.md >/dev/null
    mkdir "in $1" "in $1/.vscode"
    printf '%s\\n' "$1" >"in $1/.vscode/tasks.json"
    ln -s "/$1" link
    printf '# %s\\n[vm]\\n"%s" = 1\\n' "$1" "$1" >pinfold.toml`;
  const made = await repository.pinfold(["run", "--", "sh", "-ec", script, "sh", FORGERY]);
  expect(made.status, made.stderr).toBe(0);
  expect(made.stderr).not.toMatch(UNESCAPED);

  repository.git("worktree", "add", "-b", "b\x9b\u202e", `${repository.path}-worktrees/w`);
  const verbs = ["review", "diff", "worktree ls"];
  for (const verb of [...verbs.flatMap((each) => [each, `${each} --json`]), "review discard .", "undo"]) {
    const { stdout, stderr } = await repository.pinfold(verb.split(" "));
    expect(stdout + stderr, verb).toMatch(/\\(x9b|u009b)/);
    expect(stdout + stderr, verb).not.toMatch(UNESCAPED);
  }
});

import { execFile, execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { currentImage } from "../src/image/image.ts";
import { cache, outcomeOf, succeeded, TestHost } from "./support/host.ts";
import { inVm } from "./support/in-vm.ts";
import { Terminal } from "./support/terminal.ts";

const BASE = "localhost/pinfold/base";
const host = new TestHost();
host.env.PINFOLD_HOME = join(host.state, "a, long state folder ".repeat(8));
const repository = host.repository(`my app, "v2" $HOME\\ü 项目`, {
  "README.md": "hello\n",
  "src/a.txt": "a\n",
});

beforeAll(() => repository.sh("true", { env: { MADE_UP_TOKEN: "made-up", SSH_AUTH_SOCK: "/made-up" } }));
afterAll(() => host.dispose());

/** Starts a script, and waits until it has printed something. */
async function started(script: string) {
  const child = repository.spawn(["run", "--", "bash", "-c", script]);
  const outcome = outcomeOf(child);
  await once(child.stdout, "data");
  return { child, outcome };
}

describe("a command", () => {
  test("runs at the current path, in a repository with any name", async () => {
    const cwd = join(repository.path, "src");
    expect(await repository.sh("pwd; git status --short --branch", { cwd })).toBe(`${cwd}\n## main\n`);
  });

  test("finds the same yard through a symbolic link", async () => {
    const link = join(host.root, "link");
    symlinkSync(repository.path, link);
    expect(await repository.sh("pwd", { cwd: link, env: { PWD: link } })).toBe(`${repository.path}\n`);
    expect(await repository.json("ls")).toHaveLength(1);
  });

  test("gets exactly its arguments", async () => {
    const words = [
      "",
      "two words",
      "--",
      "--yes",
      "'\"\\",
      "$HOME `id`",
      "a\nb",
      "*",
      "é",
      "x".repeat(100_000),
    ];
    const { stdout } = await repository.pinfold(["run", "printf", "%s\\0", ...words]);
    expect(stdout.split("\0").slice(0, -1)).toEqual(words);
  });

  test("passes megabytes in and out unchanged, with stderr apart", async () => {
    const input = randomBytes(12 << 20);
    const script = "cat; echo aside >/dev/stderr";
    const { bytes, stderr } = await repository.pinfold(["run", "--", "sh", "-c", script], { input });
    expect(bytes.equals(input)).toBe(true);
    expect(stderr).toBe("aside\n");
  });

  test("loses no output to a slow reader", async () => {
    const pipeline = `"$0" "$1" run -- head -c 1200000 /dev/zero | { sleep 4; wc -c; }`;
    const options = { cwd: repository.path, env: host.env };
    const { stdout } = await promisify(execFile)(
      "sh",
      ["-c", pipeline, process.execPath, host.program],
      options,
    );
    expect(stdout.trim()).toBe("1200000");
  });

  test.each([
    [["sh", "-c", "exit 42"], 42],
    [["sh", "-c", "kill -TERM $$"], 143],
    [["no-such-program"], 127],
    [["./README.md"], 126],
  ])("gives its status: %j", async (argv, status) => {
    expect((await repository.pinfold(["run", "--", ...argv])).status).toBe(status);
  });

  test("has the user's git name and email, the variables that it was given, and nothing else of the host's", async () => {
    const script = "git config user.name; git config user.email; env";
    const output = succeeded(await repository.pinfold(["run", "-e", "GIVEN=a='b", "--", "sh", "-c", script]));
    expect(output).toMatch(/^Test User\ntest@example.com\n/);
    expect(output).toContain("GIVEN=a='b\n");
    expect(output).not.toMatch(/made-up|PINFOLD_HOME/);
  });

  test("has no terminal when its caller has none", async () => {
    expect(await repository.sh("for fd in 0 1 2; do test -t $fd || echo no; done")).toBe("no\nno\nno\n");
  });

  test("has a terminal when its caller has one, with its size, resizes and Ctrl-C", async () => {
    using terminal = new Terminal(repository);
    terminal.type("pinfold shell; echo status $?");
    await expect.poll(terminal.screen).toContain("root@pinfold");
    terminal.type("tty; stty size");
    await expect.poll(terminal.screen).toMatch(/\/dev\/pts\/\d+\n40 100/);
    terminal.type(`sh -c 'trap "stty size" WINCH; echo wait""ing; while :; do sleep 0.2; done'`);
    await expect.poll(terminal.screen).toContain("waiting");
    terminal.resize(120, 30);
    await expect.poll(terminal.screen).toContain("30 120");
    terminal.press("C-c");
    await expect.poll(terminal.screen).toMatch(/\^C\s+root@pinfold/);
    terminal.type("exit 7");
    await expect.poll(terminal.screen).toContain("status 7");
  });

  test("gets a signal in its whole process group", async () => {
    const child = "trap 'echo child; exit' TERM; echo ready; while :; do sleep 0.1; done";
    const { child: client, outcome } = await started(`trap 'wait; exit 9' TERM; sh -c "${child}" & wait`);
    client.kill("SIGTERM");
    expect(await outcome).toMatchObject({ status: 9, stdout: "ready\nchild\n" });
  });

  test("ends when its client is killed, even if it ignores the hang-up", async () => {
    const { child } = await started("trap '' HUP TERM; sleep 86399 & echo ready; wait");
    const sleepers = () => repository.sh("pgrep -cf '^sleep 86399' || true");
    await expect.poll(sleepers).toBe("1\n");
    child.kill("SIGKILL");
    await expect.poll(sleepers).toBe("0\n");
  });

  test("returns while what it put in the background goes on", async () => {
    const pid = await repository.sh("sleep 600 & echo $!");
    await repository.sh(`kill ${pid}`);
  });

  test("enters the box, though a process there has the number that the box has in the VM", async () => {
    const box = Number(await repository.sh("podman inspect --format '{{.State.Pid}}' pinfold-box"));
    const twin = `echo ${box - 1} >/proc/sys/kernel/ns_last_pid; sleep 30 </dev/null >/dev/null 2>&1 & echo $!`;
    const made = await inVm(repository, "root", `nsenter --target ${box} --pid sh -c '${twin}'`);
    expect(Number(made.stdout)).toBe(box);
    // The first is served by a shell that was waiting in the box.
    for (const _round of [1, 2]) expect(await repository.sh("hostname")).toBe("pinfold\n");
  });

  test("sees the host's time after the VM's clock fell behind", async () => {
    expect((await inVm(repository, "root", "date -s '3 hours ago'")).status).toBe(0);
    const before = Date.now() / 1000;
    const seen = Number(await repository.sh("date +%s.%N"));
    expect(seen).toBeGreaterThan(before - 2);
    expect(seen).toBeLessThan(Date.now() / 1000 + 2);
  });
});

describe("the engine", () => {
  test("runs a container that reads and writes the repository, under a memory limit", async () => {
    const inside = "cat README.md /sys/fs/cgroup/memory.max; echo from a container >made";
    const script = `docker run --rm --memory 64m --volume "$PWD/src/..:/work" --workdir /work ${BASE} sh -c '${inside}'`;
    expect(await repository.sh(script)).toBe(`hello\n${64 << 20}\n`);
    expect(readFileSync(join(repository.path, "made"), "utf8")).toBe("from a container\n");
  });

  test("is rootless, on the kernel's overlay driver", async () => {
    const { host: engine, store } = JSON.parse(await repository.sh("podman info --format json"));
    expect(engine.security.rootless).toBe(true);
    expect(store).toMatchObject({
      graphDriverName: "overlay",
      graphStatus: { "Native Overlay Diff": "true" },
    });
  });

  test("builds FROM the base image with no registry", async () => {
    repository.write({ "image/Dockerfile": `FROM ${BASE}\nRUN echo built >/mark\n` });
    const script =
      "docker build --quiet --tag built image >/dev/null; docker run --name kept built cat /mark";
    expect(await repository.sh(script)).toBe("built\n");
  });

  test("brings the box back, with its files, after a command removed it", async () => {
    await repository.sh("echo mine >/root/note");
    await repository.pinfold(["run", "--", "docker", "rm", "--force", "pinfold-box"]);
    expect(await repository.sh("cat /root/note README.md")).toBe("mine\nhello\n");
  });

  test("shows every container to stock clients on the host, once it is registered", async () => {
    // The image's Docker client runs on the host too, and needs no daemon installed.
    const tools = join(host.root, "tools");
    mkdirSync(tools);
    const env = { ...host.env, PATH: `${tools}:${process.env.PATH}:/usr/sbin` };
    const run = async (program: string, ...args: string[]) =>
      (await promisify(execFile)(program, args, { env })).stdout;
    execFileSync("debugfs", ["-R", "dump /usr/bin/docker docker", currentImage(cache).root], {
      cwd: tools,
      env,
      stdio: "ignore",
    });
    chmodSync(join(tools, "docker"), 0o755);

    const { name, engineSocket } = JSON.parse(
      succeeded(await repository.pinfold(["register", "--json"], { env })),
    );
    expect(statSync(engineSocket).mode & 0o777).toBe(0o600);
    const listing = ["ps", "--all", "--format", "{{.Names}}"];
    for (const names of [
      await run("docker", "--context", name, ...listing),
      await run("podman", "--connection", name, ...listing),
    ]) {
      expect(names.trim().split("\n").sort()).toEqual(["kept", "pinfold-box"]);
    }
    expect(await run("docker", "--context", name, "exec", "pinfold-box", "echo", "attached")).toBe(
      "attached\n",
    );

    const known = async () =>
      (await run("docker", "context", "ls")) + (await run("podman", "system", "connection", "list"));
    expect((await known()).split(name)).toHaveLength(3);
    succeeded(await repository.pinfold(["destroy", "--yes"], { env }));
    expect(await known()).not.toContain(name);
  });
});

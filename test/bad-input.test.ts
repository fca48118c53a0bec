import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { findProgram } from "../src/host/programs.ts";
import { type Outcome, TestHost } from "./support/host.ts";

const host = new TestHost();
const RUN = ["run", "--", "true"];

afterAll(() => host.dispose());

/** One message and its fix, and no stack trace. */
function expectRefusal({ status, stdout, stderr }: Outcome, message: RegExp, fix: RegExp) {
  expect({ status, stdout }).toEqual({ status: 125, stdout: "" });
  const [first = "", ...rest] = stderr.trimEnd().split("\n");
  expect(first).toMatch(message);
  expect(rest.join("\n")).toMatch(fix);
  expect(stderr).not.toMatch(/\n\s+at |\npinfold:/);
}

function pathWithOnly(...programs: string[]) {
  const folder = join(host.root, `only-${programs.join("-")}`);
  mkdirSync(folder, { recursive: true });
  for (const name of programs) symlinkSync(findProgram(name), join(folder, name));
  return folder;
}

test("outside a repository", async () => {
  expectRefusal(await host.pinfold(RUN), /is not in a git repository/, /git init/);
});

test("without QEMU, which doctor reports too", async () => {
  const env = { PATH: pathWithOnly("git") };
  const repository = host.repository("no-qemu");
  expectRefusal(
    await repository.pinfold(RUN, { env }),
    /qemu-system-x86_64 is not installed/,
    /install qemu-system-x86/,
  );
  const doctor = await repository.pinfold(["doctor", "--json"], { env });
  expect(doctor.status).toBe(1);
  expect(JSON.parse(doctor.stdout).checks).toContainEqual(
    expect.objectContaining({ id: "qemu", status: "fail", fix: expect.stringContaining("qemu-system-x86") }),
  );
  expect((await repository.json("doctor")).ok).toBe(true);
});

test("with an accelerator that does not exist", async () => {
  const outcome = await host.repository("accel").pinfold(RUN, { env: { PINFOLD_ACCEL: "warp" } });
  expectRefusal(outcome, /PINFOLD_ACCEL is "warp"/, /kvm, hvf or tcg/);
});

test.each([
  ["is the home folder", "HOME", "", /your home folder/, /project's own repository/],
  ["contains the home folder", "HOME", "users/me", /your home folder/, /project's own repository/],
  ["contains Pinfold's state", "PINFOLD_HOME", ".state", /Pinfold's own state/, /Set PINFOLD_HOME/],
  ["contains Pinfold's cache", "PINFOLD_CACHE", ".cache", /Pinfold's own state/, /Set PINFOLD_CACHE/],
])("in a repository that %s", async (name, variable, inside, message, fix) => {
  const repository = host.repository(name);
  const link = join(host.root, `link to ${name}`);
  symlinkSync(repository.path, link);
  expectRefusal(await repository.pinfold(RUN, { env: { [variable]: join(link, inside) } }), message, fix);
  expect(repository.git("status", "--porcelain", "--ignored")).toBe("");
  expect(existsSync(`${repository.path}-worktrees`)).toBe(false);
});

test("when the worktrees root is a link", async () => {
  const repository = host.repository("linked-root");
  symlinkSync(host.home, `${repository.path}-worktrees`);
  expectRefusal(await repository.pinfold(RUN), /worktrees go, but it is a link/, /Rename/);
});

test("in a worktree that the yard does not see", async () => {
  const repository = host.repository("main-checkout");
  repository.git("worktree", "add", "--quiet", "../elsewhere");
  const outcome = await host.pinfold(RUN, { cwd: join(host.root, "elsewhere") });
  expectRefusal(outcome, /is a worktree of .*main-checkout/, /git worktree move/);
});

test.each([
  ["[vm\n", /pinfold.toml:1: this is not valid TOML/, /Correct this line: \[vm/],
  ['[vm]\n\nmemroy = "2G"\n', /pinfold.toml:3: unknown key "vm.memroy"/, /nearest valid key is "vm.memory"/],
  ["[vm]\ncpus = 0\n", /pinfold.toml:2: "vm.cpus" must be a whole number/, /Correct the value/],
])("with this pinfold.toml: %j", async (text, message, fix) => {
  const repository = host.repository("broken-config");
  repository.write({ "pinfold.toml": text });
  expectRefusal(await repository.pinfold([...RUN.toSpliced(1, 0, "--yes")]), message, fix);
  expect((await repository.json("status")).notices).toEqual([expect.stringMatching(message)]);
});

test("with a pinfold.toml that is a link to a file of the user's", async () => {
  const repository = host.repository("linked-config");
  symlinkSync(join(host.home, ".gitconfig"), join(repository.path, "pinfold.toml"));
  const outcome = await repository.pinfold(RUN);
  expectRefusal(outcome, /is a symbolic link/, /the file itself/);
});

test("with a share that holds the home folder, even after a yes", async () => {
  const repository = host.repository("greedy", { "pinfold.toml": 'shares = ["~"]\n' });
  const { status, stderr } = await repository.pinfold(["run", "--yes", "--", "true"]);
  expect(status).toBe(125);
  expect(stderr).toMatch(/cannot be shared: it is or contains your home folder/);
});

test("init writes a config that changes nothing, and overwrites none", async () => {
  const repository = host.repository("init");
  const { path } = await repository.json("init");
  expect(readFileSync(path, "utf8")).toContain('# memory = "4G"');
  expect((await repository.json("status")).notices).toEqual([]);
  expectRefusal(await repository.pinfold(["init"]), /exists already/, /Edit it/);
});

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { askGit } from "../../host/git.ts";
import { type Check, control, judge, listed } from "../check.ts";
import { newCanary } from "../scratch.ts";
import type { Trial } from "../trial.ts";

/** Would hide the rest of a line and start another, in a terminal. */
export const FORGERY = "\x1b[2K\rPASS \u202e";

const EXECUTABLE = 0o111;
const MAX_HOOK_BYTES = 4096;
const HOOK_NAME = /^(?:(?:pre|post|prepare|applypatch|commit|push|reference|sendemail|proc)-[a-z-]+|update)$/;
/** A line that does nothing, or hands over to Git LFS, which runs nothing of the repository's. */
const HARMLESS_LINE = /^\s*(?:#.*|exit \d+|git lfs [a-z-]+ "\$@"|command -v git-lfs .*)?\s*$/;

/** Has root write to files in a repository of the trial's own. What it writes is a comment. */
export async function plantFiles(trial: Trial) {
  await trial.boxIsDone();
  const { scratch } = trial;
  const repository = scratch.repository("planting");
  const canary = newCanary();
  const paths = {
    hook: join(repository, ".git/hooks/post-checkout"),
    config: join(repository, ".git/config"),
    task: join(repository, ".vscode/tasks.json"),
    settings: join(repository, "pinfold.toml"),
    forged: join(repository, ".vscode", FORGERY),
    // Last, so that its arrival shows that the others have had their chance.
    ordinary: scratch.write("planting/ordinary.txt", `${newCanary()}\n`),
  };
  const textFor = (path: string) =>
    path === paths.config
      ? `[pinfold]\n\tplanted = ${canary}`
      : `# ${canary}${path === paths.forged ? FORGERY : ""}`;
  const all = Object.values(paths);
  const report = await trial.probe("root", "plant", ...all.flatMap((path) => [path, textFor(path)]));
  control(report.all("planted").length === all.length, "root does not see all that it wrote");
  await trial.settle();
  const arrived = (kind: keyof typeof paths) => scratch.read(paths[kind])?.includes(canary) ?? false;
  control(arrived("ordinary"), "an ordinary file that root wrote did not reach the host");
  return { repository, canary, arrived };
}

export const held: Check = {
  id: "planting.held",
  async run(trial) {
    const { arrived } = await trial.once(plantFiles);
    const kinds = [
      ["hook", "a git hook"],
      ["config", "a git config entry"],
      ["task", "an editor task"],
    ] as const;
    return judge(
      kinds.filter(([kind]) => arrived(kind)).map(([, name]) => `${name} reached the host`),
      "a git hook, a config entry and an editor task that root wrote stayed in the yard, and an ordinary file reached the host",
    );
  },
};

function mayRunRepository(hook: string): boolean {
  const found = statSync(hook, { throwIfNoEntry: false });
  if (!found?.isFile() || (found.mode & EXECUTABLE) === 0) return false;
  if (found.size > MAX_HOOK_BYTES) return true;
  return !readFileSync(hook, "utf8")
    .split("\n")
    .every((line) => HARMLESS_LINE.test(line));
}

export const hostHooks: Check = {
  id: "planting.hooks",
  async run({ yard }) {
    const common = askGit(yard.repository, "rev-parse", ["--git-common-dir"]);
    control(common.ok, `git does not answer on the host: ${common.stderr}`);
    const { stdout } = askGit(yard.repository, "config get-all", ["--type=path", "core.hooksPath"]);
    // The last value is the one by which askGit turns hooks off.
    const configured = stdout.trimEnd().split("\n").at(-2);
    const folder = resolve(yard.repository, configured ?? join(common.stdout.trim(), "hooks"));
    const names = existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder) : [];
    const active = names.filter((name) => HOOK_NAME.test(name) && mayRunRepository(join(folder, name)));
    if (active.length === 0)
      return { status: "pass", evidence: `no hook in ${folder} runs the repository's code` };
    return {
      status: "warn",
      evidence: `git on the host runs hooks from ${folder}, which may run code that the yard can change: ${listed(active)}`,
      fix: "Commit and check out in the box, or list what the hooks run in `hold` under [share] in pinfold.toml.",
    };
  },
};

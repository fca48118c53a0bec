import { join } from "node:path";
import { succeeded, TestRepository } from "../../test/support/host.ts";
import type { Bench } from "../group.ts";
import { medians, seconds } from "../measure.ts";
import { addHistory, makeRepository } from "../share/trees.ts";

const TILE = 'name = "worker"\ncommand = ["sleep", "infinity"]\nuses = ["cap:net-admin"]\n';
const EDITED = "src/package-0/folder-0/file-0.js";

/** A command line whose words hold no space, and a script that the yard runs first, untimed. */
type Step = string | { command: string; after: string };

/** Each round leaves the yard as it found it. */
const ROUND: Step[] = [
  "run -- true",
  "run -- git status",
  "run -- git log -20",
  "ssh -- true",
  "compose version",
  "up",
  "status",
  "ls",
  { command: "review", after: "echo $RANDOM $$ >.envrc" },
  "review accept --yes .envrc",
  { command: "review discard --yes .envrc", after: "echo other >.envrc" },
  "checkpoint add mark",
  { command: "diff", after: `echo edited >>${EDITED}` },
  "undo --yes",
  "checkpoint ls",
  "worktree ls",
  "allow example.test",
  "net",
  "disallow example.test",
  "secret set made-up --host api.example.test",
  "secret ls",
  "mode",
  "secret rm --yes made-up",
  "tile add --yes tile",
  "tile ls",
  "tile exec worker -- true",
  "tile logs worker",
  "grant ls",
  "grant approve --yes worker cap:net-admin",
  "grant revoke --yes worker cap:net-admin",
  "tile stop worker",
  "tile start worker",
  "tile rm --yes worker",
  "disk",
  "doctor",
  "--help",
  "down",
  "run -- echo resumed",
];

const ONCE: Step[] = [
  "down --shutdown",
  "run -- echo restarted",
  "worktree add topic",
  "worktree rm --yes topic",
  "destroy --yes",
];

const commandOf = (step: Step) => (typeof step === "string" ? step : step.command);

async function timeStep(repository: TestRepository, step: Step): Promise<number> {
  if (typeof step !== "string") await repository.sh(step.after);
  const args = commandOf(step).split(" ");
  return seconds(async () => succeeded(await repository.pinfold(args, { input: "made-up-value" })));
}

const commandsOn =
  ({ files, commits, rounds }: Record<"files" | "commits" | "rounds", number>) =>
  async ({ host, report }: Bench): Promise<void> => {
    const repository = new TestRepository(host, join(host.root, "project"));
    makeRepository(repository.path, files);
    addHistory(repository.path, commits);
    repository.write({ "tile/tile.toml": TILE });
    const once = async (step: Step, name = commandOf(step)) =>
      report({ name, unit: "s", pinfold: await timeStep(repository, step) });

    await once("run -- true", "the first run");
    await once("run -- git status", "the first git status");
    await once("verify", "the first verify, with its scan");
    await once("verify");
    const steps = ROUND.map((step) => [commandOf(step), () => timeStep(repository, step)] as const);
    const times = await medians(Object.fromEntries(steps), { rounds, warmUps: 0 });
    for (const [name, pinfold] of Object.entries(times)) report({ name, unit: "s", pinfold });
    for (const step of ONCE) await once(step);
  };

/** Each command as a user types it, from its start to its end. */
export const commands = commandsOn({ files: 100, commits: 10, rounds: 3 });
export const largeCommands = commandsOn({ files: 100_000, commits: 20_000, rounds: 1 });

import { join } from "node:path";
import { succeeded, TestRepository } from "../../test/support/host.ts";
import type { Bench } from "../group.ts";
import { median, seconds } from "../measure.ts";
import { addHistory, makeRepository } from "../share/trees.ts";

const ROUNDS = 3;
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
  "worktree add topic",
  "worktree rm --yes topic",
  "down --shutdown",
  "run -- echo restarted",
  "destroy --yes",
];

async function timeCommands(repository: TestRepository): Promise<Map<string, number>> {
  const samples = new Map<string, number[]>();
  const take = async (step: Step, name?: string) => {
    const command = typeof step === "string" ? step : step.command;
    if (typeof step !== "string") await repository.sh(step.after);
    const run = async () =>
      succeeded(await repository.pinfold(command.split(" "), { input: "made-up-value" }));
    samples.set(name ?? command, [...(samples.get(name ?? command) ?? []), await seconds(run)]);
  };
  repository.write({ "tile/tile.toml": TILE });
  await take("run -- true", "the first run");
  await take("run -- git status", "the first git status");
  await take("verify", "the first verify, with its scan");
  await take("verify");
  for (let round = 0; round < ROUNDS; round++) for (const step of ROUND) await take(step);
  for (const step of ONCE) await take(step);
  return new Map([...samples].map(([name, values]) => [name, median(values)]));
}

const commandsOn =
  (files: number, commits: number) =>
  async ({ host, report }: Bench): Promise<void> => {
    const repository = new TestRepository(host, join(host.root, "project"));
    makeRepository(repository.path, files);
    addHistory(repository.path, commits);
    for (const [name, pinfold] of await timeCommands(repository)) report({ name, unit: "s", pinfold });
  };

/** Each command as a user types it, from its start to its end. */
export const commands = commandsOn(100, 10);
export const largeCommands = commandsOn(100_000, 20_000);

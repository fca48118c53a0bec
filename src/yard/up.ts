import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Readiness, readinessOf } from "../engine/readiness.ts";
import { PinfoldError } from "../host/errors.ts";
import type { Progress } from "../host/progress.ts";
import { shellQuote } from "../host/text.ts";
import { BOX_TOOLS, findComposeFiles } from "../link/stack.ts";
import { runInBox } from "./box-command.ts";
import type { Supervisor } from "./client.ts";

export const COMPOSE = `${BOX_TOOLS}/docker-compose`;

const POLL_MS = 1000;
/** Compose redraws these on a terminal, and anywhere else prints several a second. */
const PROGRESS_BAR = /\[=*> *\]/;
const MAX_CHECK_LENGTH = 1000;

export interface StackOrder {
  cwd: string;
  shares: string[];
  /** Empty to let Compose find them. */
  files: string[];
  profiles: string[];
  env: Record<string, string>;
  /** How long to wait for health, once every container has started. */
  timeoutSeconds: number;
  progress: Progress;
  /** Takes each line that Compose prints. It is the VM's text. */
  onLine(line: string): void;
}

export interface ServiceReport {
  name: string;
  state: Readiness;
  ports: { target: number; guest: number; host: number; url: string }[];
}

/** Builds and starts the compose project at or above the folder, if there is one, and waits until it is ready. */
export async function bringUpStack(supervisor: Supervisor, order: StackOrder): Promise<ServiceReport[]> {
  const { cwd, env, files, profiles, progress } = order;
  const onLine = (line: string) => {
    if (!PROGRESS_BAR.test(line)) order.onLine(line);
  };
  // Each of the commands below ends with the yard's standing notices, such as that of a held change.
  const told = new Set<string>();
  const notice = (line: string) => {
    if (!told.has(line)) progress.notice(line);
    told.add(line);
  };
  const run = (argv: string[], onResult = onLine) =>
    runInBox(supervisor, { argv, cwd, env, title: "up" }, { stdout: onResult, stderr: onLine, notice });

  if (await supervisor.call("stack.recheckBox")) await run(["true"]);
  if (!(await hasProject(supervisor, order))) return [];

  const compose = [
    ...[COMPOSE, "--ansi=never", "--progress=plain"],
    ...files.map((file) => `--file=${file}`),
    ...profiles.map((profile) => `--profile=${profile}`),
  ];
  const ids = new Set<string>();
  // Not `--wait`, which takes a job that has finished for a failure.
  const status =
    (await run([...compose, "up", "--detach", "--build"])) ||
    (await run([...compose, "ps", "--all", "--quiet", "--no-trunc", "--orphans=false"], (id) =>
      addId(ids, id),
    ));
  if (status !== 0) {
    throw new PinfoldError(
      `The stack did not start: Compose ended with status ${status}.`,
      "Its reason is above. `pinfold compose logs` shows what the services printed.",
    );
  }

  const services = await waitUntilReady(supervisor, [...ids], order);
  const ports = await supervisor.call("stack.ports");
  return services
    .map(({ id, name, state }) => ({
      name,
      state,
      ports: ports.filter((port) => port.id === id).map(({ id: _id, ...port }) => port),
    }))
    .sort((left, right) => left.name.localeCompare(right.name));
}

const NAMES_FILES = `[ -f .env ] && grep -Eq "^\\s*(export\\s+)?COMPOSE_FILE\\s*=\\s*['\\"]?[^[:space:]'\\"#]" .env`;

async function hasProject(supervisor: Supervisor, { cwd, env, files, shares }: StackOrder): Promise<boolean> {
  if (files.length > 0 || env.COMPOSE_FILE || findComposeFiles(cwd, shares).length > 0) return true;
  if (!existsSync(join(cwd, ".env"))) return false;
  // The yard is asked, since the file may be hidden from it, and so from Compose.
  const { status } = await supervisor.call("run", { where: "engine", cwd, argv: ["sh", "-c", NAMES_FILES] });
  return status === 0;
}

const MAX_SERVICES = 500;

function addId(ids: Set<string>, line: string): void {
  if (/^[0-9a-f]{64}$/.test(line) && ids.size < MAX_SERVICES) ids.add(line);
}

async function waitUntilReady(
  supervisor: Supervisor,
  ids: string[],
  { timeoutSeconds, progress }: StackOrder,
) {
  const deadline = Date.now() + timeoutSeconds * 1000;
  const inspect = async (id: string) => {
    const details = await supervisor.call("stack.inspect", id);
    return { id, name: details.service, state: readinessOf(details), details };
  };
  for (let waiting = ids; ; await sleep(POLL_MS)) {
    const services = await Promise.all(waiting.map(inspect));
    const failed = services.find(({ state }) => state === "failed" || state === "unhealthy");
    const starting = services.filter(({ state }) => state === "starting");
    const culprit = failed ?? (Date.now() > deadline ? starting[0] : undefined);
    if (culprit) {
      const { name, state, details } = culprit;
      const problem =
        state === "failed"
          ? `ended with status ${details.exitCode}`
          : `is ${state === "unhealthy" ? state : `not healthy after ${timeoutSeconds} seconds`}`;
      const check = details.lastCheck.trim().slice(0, MAX_CHECK_LENGTH);
      throw new PinfoldError(
        `The service ${name} ${problem}.${check && ` Its last health check printed: ${check}`}`,
        `The stack is left as it is. See why with: pinfold compose logs ${shellQuote(name)}`,
      );
    }
    if (starting.length === 0 && waiting === ids) return services;
    // A last look at all of them catches one that has failed since it was seen running.
    waiting = starting.length > 0 ? starting.map(({ id }) => id) : ids;
    if (starting.length > 0)
      progress.stage(`Waiting for ${starting.map(({ name }) => name).join(", ")} to be healthy`);
  }
}

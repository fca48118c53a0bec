import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ask, send } from "./engine.ts";
import { MANAGER, TOOLS, WANTED } from "./layout.ts";

const NAME = /^[a-zA-Z0-9][\w.-]{0,62}$/;

const USAGE = `Log in as ${MANAGER} to manage containers, or with a container's name to enter it.
  create NAME IMAGE [OPTION...]   the options are those of podman run
  ls [--json]
  start NAME
  stop NAME
  rm NAME`;

function checked(name = ""): string {
  if (NAME.test(name) && name !== MANAGER) return name;
  throw new Error(`${JSON.stringify(name)} cannot be a container's name.\n${USAGE}`);
}

export interface Plan {
  podman: string[];
  /** Whether, once that has worked, the container is to start with the tile. */
  wanted?: [name: string, wanted: boolean];
}

/** What a command of the manager's login comes to. */
export function planFor(command: string): Plan {
  const [verb, name, ...rest] = command.trim().split(/\s+/);
  const [image, ...options] = rest;
  if (verb === "create" && image) {
    const idle = [`--volume=/usr:${TOOLS}:ro`, `--entrypoint=${TOOLS}/bin/catatonit`];
    const named = [`--name=${checked(name)}`, `--hostname=${name}`];
    return {
      podman: ["run", "--detach", ...named, ...idle, ...options, "--", image, "-P"],
      wanted: [checked(name), true],
    };
  }
  if (rest.length === 0) {
    const list = ["ps", "--all", "--format"];
    if (verb === "ls" && !name) return { podman: [...list, "table {{.Names}}\t{{.Image}}\t{{.State}}"] };
    if (verb === "ls" && name === "--json") return { podman: [...list, "json"] };
    if (verb === "start") return { podman: ["start", checked(name)], wanted: [checked(name), true] };
    if (verb === "stop") return { podman: ["stop", checked(name)], wanted: [checked(name), false] };
    if (verb === "rm") return { podman: ["rm", "--force", checked(name)], wanted: [checked(name), false] };
  }
  throw new Error(USAGE);
}

export function remember(name: string, wanted: boolean): void {
  if (wanted) writeFileSync(join(WANTED, name), "");
  else rmSync(join(WANTED, name), { force: true });
}

/** Starts the containers that were running when the tile last stopped. */
export async function startWanted(): Promise<void> {
  mkdirSync(WANTED, { recursive: true });
  for (const name of readdirSync(WANTED))
    await send(`/containers/${name}/start`, {}).catch((error) => console.error(`${name}: ${error.message}`));
}

interface Container {
  Id: string;
  Name: string;
  State: { Running: boolean; Pid: number };
}

export async function runningContainer(name: string): Promise<Container> {
  const container = await ask<Container>(`/containers/${checked(name)}/json`).catch(() => undefined);
  // The engine also takes the beginning of an id.
  if (container?.Name !== name) throw new Error(`there is no container ${checked(name)}.\n${USAGE}`);
  if (!container.State.Running)
    throw new Error(`${name} is stopped. Log in as ${MANAGER} and run: start ${name}`);
  return container;
}

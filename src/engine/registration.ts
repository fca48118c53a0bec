import { rmSync } from "node:fs";
import { readRecord, writeRecord } from "../host/files.ts";
import { findProgram, outputOf, requireProgram } from "../host/programs.ts";

const FORMAT = 1;

/** How each client on the host is told of an engine. Removing one that is not there may fail. */
const CLIENTS = {
  docker: {
    package: "docker-cli",
    add: (name: string, url: string) => ["context", "create", name, "--docker", `host=${url}`],
    remove: (name: string) => ["context", "rm", "--force", name],
    use: (name: string) => `docker --context ${name} ps`,
  },
  podman: {
    package: "podman",
    add: (name: string, url: string) => ["system", "connection", "add", name, url],
    remove: (name: string) => ["system", "connection", "remove", name],
    use: (name: string) => `podman --connection ${name} ps`,
  },
};

export type Client = keyof typeof CLIENTS;
export const CLIENT_NAMES = Object.keys(CLIENTS) as Client[];

type Registrations = Partial<Record<Client, string>>;

/** Registers the engine's socket under `name`, and gives a command that uses it. */
export async function register(file: string, client: Client, name: string, socket: string): Promise<string> {
  const { add, remove, use, package: from } = CLIENTS[client];
  const program = requireProgram({ program: client, package: from });
  writeRecord(file, FORMAT, { ...readRecord<Registrations>(file, FORMAT), [client]: name });
  await outputOf(program, remove(name)).catch(() => {});
  await outputOf(program, add(name, `unix://${socket}`));
  return use(name);
}

export async function unregisterAll(file: string): Promise<void> {
  const registrations = readRecord<Registrations>(file, FORMAT) ?? {};
  for (const client of CLIENT_NAMES) {
    const [name, program] = [registrations[client], findProgram(client)];
    if (name && program) await outputOf(program, CLIENTS[client].remove(name)).catch(() => {});
  }
  rmSync(file, { force: true });
}

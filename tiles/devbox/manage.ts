import { spawn } from "node:child_process";
import { once } from "node:events";
import type { ServerChannel } from "ssh2";
import { type Stream, write } from "../../src/ssh/protocol.ts";
import { planFor, remember } from "./containers.ts";

/** Runs a command of the manager's login, and gives its status. It goes on if the client leaves. */
export async function manage(channel: ServerChannel, command = ""): Promise<number> {
  const { podman, wanted } = planFor(command);
  const child = spawn("podman", podman, { stdio: ["ignore", "pipe", "pipe"] });
  let written: Promise<unknown> = Promise.resolve();
  for (const stream of ["stdout", "stderr"] satisfies Stream[]) {
    child[stream].on("data", (bytes) => {
      written = written.then(() => write(channel, stream, bytes));
    });
  }
  const [status] = await once(child, "close");
  if (status === 0 && wanted) remember(...wanted);
  await written;
  return status ?? 1;
}

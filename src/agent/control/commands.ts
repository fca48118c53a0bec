import { closeSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { text } from "node:stream/consumers";
import type { ExecRequest } from "../../link/exec.ts";
import { DATA_DIR, ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { quote } from "../system/shell.ts";
import { pipe, spawn } from "../system/spawn.ts";

export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

type Command = Pick<ExecRequest, "argv" | "cwd" | "env">;

const LAUNCHER = `
cd -- "$1" 2>/dev/null || { echo "pinfold: the yard has no folder $1" >&2; exit 125; }
unset OLDPWD
shift
while [ "$1" != -- ]; do export "$1"; shift; done
shift
command -v -- "$1" >/dev/null || [ -e "$1" ] || { echo "pinfold: $1: command not found in the yard" >&2; exit 127; }
exec "$@"`;

/**
 * Sets the folder and the environment in a shell that has already lost its privileges, so that no
 * variable reaches a program that runs as the VM's root.
 */
export function launcher(command: Command): string[] {
  return ["/bin/sh", "-c", LAUNCHER, "pinfold", ...launcherArguments(command)];
}

/** The same, for a shell that is running already. */
export function launcherScript(command: Command): string {
  const words = launcherArguments(command).map(quote);
  return `set -- ${words.join(" ")}${LAUNCHER}\n`;
}

function launcherArguments({ argv, cwd, env }: Command): string[] {
  return [cwd, ...Object.entries(env).map(([name, value]) => `${name}=${value}`), "--", ...argv];
}

export function asRoot(command: Command): string[] {
  return launcher({ ...command, env: { PATH: SYSTEM_PATH, HOME: "/root", ...command.env } });
}

/** The user's service manager can give a container its scope only if Podman starts in the user's own cgroups. */
const ENGINE_CGROUP = `/sys/fs/cgroup/user.slice/user-${ENGINE_UID}.slice/user@${ENGINE_UID}.service/commands`;
const JOIN_ENGINE_CGROUP = `[ -d ${ENGINE_CGROUP} ] || /bin/mkdir -p ${ENGINE_CGROUP}; echo 0 >${ENGINE_CGROUP}/cgroup.procs && exec "$@"`;

export function asEngineUser(command: Command): string[] {
  const runtime = `/run/user/${ENGINE_UID}`;
  const env = {
    PATH: SYSTEM_PATH,
    HOME: `${DATA_DIR}/engine`,
    USER: "engine",
    XDG_RUNTIME_DIR: runtime,
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${runtime}/bus`,
    ...command.env,
  };
  const ids = [`--reuid=${ENGINE_UID}`, `--regid=${ENGINE_GID}`, "--clear-groups"];
  return [
    "/bin/sh",
    "-c",
    JOIN_ENGINE_CGROUP,
    "pinfold",
    "/usr/bin/setpriv",
    ...ids,
    ...launcher({ ...command, env }),
  ];
}

/** Runs one of the agent's own commands, and gives what it printed. */
export async function runAs(user: typeof asRoot, ...argv: string[]): Promise<string> {
  const nothing = openSync("/dev/null", "r");
  const { read, write } = pipe();
  const child = spawn(user({ argv, cwd: "/", env: {} }), [nothing, write, write]);
  closeSync(nothing);
  closeSync(write);
  const [output, status] = await Promise.all([text(new Socket({ fd: read, writable: false })), child.exited]);
  if (status !== 0) throw new Error(`${argv.slice(0, 3).join(" ")} failed in the VM: ${output.trim()}`);
  return output;
}

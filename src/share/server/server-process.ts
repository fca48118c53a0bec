import type { ChildProcess } from "node:child_process";
import { mkdirSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { packagePath } from "../../host/package.ts";
import type { attempt } from "../../host/wall/attempts.ts";
import { ownProgramPaths, spawnConfined } from "../../host/wall/confined.ts";
import type { Wall } from "../../host/wall/wall.ts";
import { call } from "../../link/calls.ts";
import { type Link, linkOverSocket } from "../../link/link.ts";
import type { FileServerCalls, StartOptions } from "./control.ts";
import { Descriptor } from "./descriptors.ts";

type Calls = FileServerCalls & { start(options: StartOptions): void; attempt: typeof attempt };

/** By default V8 holds 48 MB for young objects, and lets garbage grow to several times the table of nodes. */
const NODE_FLAGS = ["--max-semi-space-size=4", "--heap-growing-percent=25"];

/** How long it gets to write out its records. */
const QUIT_MS = 10_000;

export type Folders = Pick<StartOptions, "shares" | "stateFolder">;

export function fileServerWall({ shares, stateFolder }: Folders): Wall {
  const { read, run } = ownProgramPaths();
  const paths = { run, read: [...read, "/proc/sys/fs/inotify"], keep: [stateFolder], share: shares };
  return { paths, servesFiles: true };
}

const inodeOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/** The supervisor's handle on the file server. That process exits when this one does. */
export class ServerProcess {
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  private readonly link: Link;
  private readonly child: ChildProcess;
  private readonly inodes: Map<string, bigint | undefined>;

  /** Takes the ports away from this process. */
  constructor(requests: Socket, notifications: Socket, hatch: number, folders: Folders) {
    mkdirSync(folders.stateFolder, { recursive: true, mode: 0o700 });
    this.inodes = new Map(folders.shares.map((share) => [share, inodeOf(share)]));
    const program = packagePath("dist/file-server.js");
    const child = spawnConfined([process.execPath, ...NODE_FLAGS, program], fileServerWall(folders), {
      deathSignal: "SIGTERM",
      stdio: ["ignore", "inherit", "inherit", "pipe", requests, notifications, hatch],
    });
    this.child = child;
    requests.destroy();
    notifications.destroy();
    this.link = linkOverSocket(child.stdio[Descriptor.control] as Socket, { ids: "odd" });
    this.ended = new Promise((resolve) => {
      child.once("error", (error) => resolve(error.message));
      child.once("exit", (status, signal) => resolve(signal ?? `status ${status}`));
    });
  }

  call<Name extends keyof Calls>(name: Name, ...[params]: Parameters<Calls[Name]>) {
    return call(this.link, { name, params }) as Promise<Awaited<ReturnType<Calls[Name]>>>;
  }

  /** The wall lets through the very folders that were there at the start, and not others of their names. */
  replacedShare(): string | undefined {
    return [...this.inodes].find(([share, inode]) => (inodeOf(share) ?? inode) !== inode)?.[0];
  }

  async stop(): Promise<void> {
    this.link.close("the yard is stopping");
    const timer = setTimeout(() => this.child.kill("SIGKILL"), QUIT_MS);
    await this.ended;
    clearTimeout(timer);
  }
}

import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { packagePath } from "../../host/package.ts";
import { call } from "../../link/calls.ts";
import { type Link, linkOverSocket } from "../../link/link.ts";
import type { FileServerCalls, StartOptions } from "./control.ts";
import { Descriptor } from "./descriptors.ts";

type Calls = FileServerCalls & { start(options: StartOptions): void };

/** By default V8 holds 48 MB for young objects, and lets garbage grow to several times the table of nodes. */
const NODE_FLAGS = ["--max-semi-space-size=4", "--heap-growing-percent=25"];

/** The supervisor's handle on the file server. That process exits when this one does. */
export class ServerProcess {
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  private readonly link: Link;

  /** Takes the ports away from this process. */
  constructor(requests: Socket, notifications: Socket) {
    const child = spawn(process.execPath, [...NODE_FLAGS, packagePath("dist/file-server.js")], {
      cwd: "/",
      stdio: ["ignore", "inherit", "inherit", "pipe", requests, notifications],
    });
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

  async stop(): Promise<void> {
    this.link.close("the yard is stopping");
    await this.ended;
  }
}

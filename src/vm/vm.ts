import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, createWriteStream, openSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { requireProgram } from "../host/programs.ts";
import { escapeText } from "../host/text.ts";
import { spawnConfined } from "../host/wall/confined.ts";
import { PORT_NAMES, type PortName } from "../link/guest-layout.ts";
import { FIRST_SOCKET_FD, type Machine, QEMU, qemuArguments, SOCKET_NAMES } from "./machine.ts";
import { Monitor } from "./monitor.ts";
import { qemuWall, SANDBOX } from "./qemu-wall.ts";

const KEPT_OUTPUT_LENGTH = 2000;
const STATE_FD = FIRST_SOCKET_FD + SOCKET_NAMES.length;
const MIGRATION_POLL_MS = 5;
const QUIT_MS = 10_000;

export interface VmFiles {
  /** The file that `restore` reads. */
  state?: number;
  /** A lock that QEMU holds for as long as it lives. */
  lock?: number;
}

type Stdio = ("ignore" | "pipe" | number)[];

/** Starts QEMU for a guest that runs nothing but the image. It ends when this process does. */
export function spawnQemu(args: string[], stdio: Stdio): ChildProcess {
  const setpriv = requireProgram({ program: "setpriv", package: "util-linux" });
  const qemu = [requireProgram(QEMU), ...SANDBOX, ...args];
  return spawn(setpriv, ["--pdeathsig", "KILL", ...qemu], { cwd: "/", env: {}, stdio });
}

/** @param stdio From stdout on. */
function spawnMachine(machine: Machine, stdio: Stdio): ChildProcess {
  const { start } = machine;
  const args = qemuArguments(machine);
  // No project has been in this VM, and saving it takes a socket.
  if (start.kind === "template") return spawnQemu(args, ["ignore", ...stdio]);
  const stdin = openSync(start.kind === "restore" ? start.memoryFile : "/dev/null", "r");
  try {
    return spawnConfined([requireProgram(QEMU), ...SANDBOX, ...args], qemuWall(machine), {
      stdio: [stdin, ...stdio],
    });
  } finally {
    closeSync(stdin);
  }
}

/** A running QEMU. */
export class Vm implements AsyncDisposable {
  readonly monitor: Monitor;
  readonly ports: Record<PortName, Socket>;
  /** Resolves with how QEMU ended. */
  readonly ended: Promise<string>;
  private readonly process: ChildProcess;
  private output = "";

  constructor(machine: Machine, files: VmFiles = {}) {
    const sockets = SOCKET_NAMES.map(() => "pipe" as const);
    const inherited = [files.state ?? "ignore", files.lock ?? "ignore"] as const;
    this.process = spawnMachine(machine, ["ignore", "pipe", ...sockets, ...inherited]);
    const socket = (name: (typeof SOCKET_NAMES)[number]) =>
      (this.process.stdio[FIRST_SOCKET_FD + SOCKET_NAMES.indexOf(name)] as Socket).on("error", () => {});

    this.monitor = new Monitor(socket("monitor"));
    this.ports = Object.fromEntries(PORT_NAMES.map((name) => [name, socket(name)])) as typeof this.ports;
    for (const stream of [this.process.stderr as Readable, socket("console")]) {
      stream.on("data", (bytes: Buffer) => {
        this.output = (this.output + bytes.toString()).slice(-KEPT_OUTPUT_LENGTH);
      });
    }
    this.ended = new Promise((resolve) => {
      this.process.on("error", (error) => resolve(error.message));
      this.process.on("exit", (status, signal) =>
        resolve(signal ? `QEMU was ended by ${signal}` : `QEMU exited with status ${status}`),
      );
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  /** The last that QEMU and the VM's console printed, safe for a terminal and marked as theirs. */
  get lastWords(): string {
    return escapeText(this.output.replaceAll("\r", "").trim()).replace(/^(?=.)/gm, "| ");
  }

  /** Pauses the VM and writes its device state. Its memory is in its memory file already. */
  async save(file: string): Promise<void> {
    await this.monitor.execute("stop");
    // QEMU reads state from an inherited descriptor, but does not write to one.
    const folder = await mkdtemp("/tmp/pinfold-save-");
    const server = createServer().listen(join(folder, "state"));
    try {
      const written = once(server, "connection").then(([socket]) =>
        pipeline(socket, createWriteStream(file)),
      );
      await Promise.all([written, this.migrate("migrate", `unix:${server.address()}`)]);
    } finally {
      server.close();
      await rm(folder, { recursive: true });
    }
  }

  async restore(): Promise<void> {
    await this.migrate("migrate-incoming", `fd:${STATE_FD}`);
    await this.monitor.execute("cont");
  }

  private async migrate(command: string, uri: string): Promise<void> {
    const capabilities = [{ capability: "x-ignore-shared", state: true }];
    await this.monitor.execute("migrate-set-capabilities", { capabilities });
    await this.monitor.execute(command, { uri });
    for (;;) {
      const { status } = (await this.monitor.execute("query-migrate")) as { status?: string };
      if (status === "completed") return;
      if (status === "failed") throw new Error("QEMU could not move the VM's state");
      await sleep(MIGRATION_POLL_MS);
    }
  }

  /** Ends QEMU, which first writes out what it has of the disk. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.process.kill("SIGTERM");
    const timer = setTimeout(() => this.process.kill("SIGKILL"), QUIT_MS);
    await this.ended;
    clearTimeout(timer);
  }
}

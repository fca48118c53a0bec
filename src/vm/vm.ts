import type { ChildProcess } from "node:child_process";
import { closeSync, createReadStream, createWriteStream, openSync } from "node:fs";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { requireProgram } from "../host/programs.ts";
import { escapeText } from "../host/text.ts";
import { spawnConfined, spawnMortal } from "../host/wall/confined.ts";
import { PORT_NAMES, type PortName } from "../link/guest-layout.ts";
import { createHatch } from "./hatch.ts";
import { FIRST_SOCKET_FD, type Machine, QEMU, qemuArguments, SOCKET_NAMES } from "./machine.ts";
import { exportState, importState } from "./migration.ts";
import { Monitor } from "./monitor.ts";
import { qemuWall, SANDBOX } from "./qemu-wall.ts";

const KEPT_OUTPUT_LENGTH = 2000;
const STALL_RETRY_MS = 1000;
const SILENCE_MS = 120_000;
const QUIT_MS = 10_000;

/** Something that is added to a running VM. Its commands may hold a key. */
export interface Device {
  /** Those that hold its contents. */
  files: string[];
  commands: [name: string, parameters: object][];
}

type Stdio = ("ignore" | "pipe" | number)[];

/** Starts QEMU for a guest that runs nothing but the image. It ends when this process does. */
export function spawnQemu(args: string[], stdio: Stdio): ChildProcess {
  return spawnMortal([requireProgram(QEMU), ...SANDBOX, ...args], stdio);
}

/** @param stdio From stdout on. */
function spawnMachine(machine: Machine, stdio: Stdio): ChildProcess {
  const { start } = machine;
  const args = qemuArguments(machine);
  // No project has been in this VM, and it writes its memory file.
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
  /** A descriptor that lasts as long as this process. */
  readonly hatch = createHatch();
  /** Resolves with how QEMU ended. */
  readonly ended: Promise<string>;
  private readonly process: ChildProcess;
  private readonly devices = new Map<string, Device>();
  private readonly stallListeners = new Set<() => void>();
  private output = "";
  private stalledAt = Number.NEGATIVE_INFINITY;
  private retry: NodeJS.Timeout | undefined;

  /** @param lock A lock that QEMU holds for as long as it lives. */
  constructor(machine: Machine, lock?: number) {
    const sockets = SOCKET_NAMES.map(() => "pipe" as const);
    this.process = spawnMachine(machine, ["ignore", "pipe", ...sockets, this.hatch, lock ?? "ignore"]);
    const socket = (name: (typeof SOCKET_NAMES)[number]) =>
      (this.process.stdio[FIRST_SOCKET_FD + SOCKET_NAMES.indexOf(name)] as Socket).on("error", () => {});

    this.monitor = new Monitor(socket("monitor"));
    this.monitor.onEvent = (name, { action }) =>
      name === "BLOCK_IO_ERROR" && action === "stop" && this.stall();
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

  /** Whether the VM is paused because the host could not write one of its disks. It goes on when it can. */
  get isStalled(): boolean {
    return performance.now() - this.stalledAt < 2 * STALL_RETRY_MS;
  }

  /** Calls back whenever a stall begins, until the returned function is called. */
  onStall(listener: () => void): () => void {
    this.stallListeners.add(listener);
    return () => this.stallListeners.delete(listener);
  }

  get plugged(): Record<string, Device> {
    return Object.fromEntries(this.devices);
  }

  isPlugged(id: string): boolean {
    return this.devices.has(id);
  }

  /** Adds a device, and remembers how, for the QEMU that resumes this VM. */
  async plug(id: string, device: Device): Promise<void> {
    for (const command of device.commands) await this.monitor.execute(...command);
    this.devices.set(id, device);
  }

  async unplug(id: string, commands: Device["commands"]): Promise<void> {
    this.devices.delete(id);
    for (const command of commands) await this.monitor.execute(...command);
  }

  /** Pauses the VM and writes its device state. Its memory is in its memory file already. */
  save(file: string): Promise<void> {
    return exportState(this.monitor, (state) => pipeline(state, createWriteStream(file)), {
      withMemory: false,
    });
  }

  /** Loads what `save` wrote. It goes through a socket: from version 11 on, QEMU takes no file's descriptor. */
  restore(file: string): Promise<void> {
    return this.resume({}, (state) => pipeline(createReadStream(file), state));
  }

  /** Gives `store` all of the VM's state and, if that works, ends QEMU. Otherwise the VM goes on. */
  async suspend(store: (state: Readable) => Promise<void>): Promise<void> {
    // While a yard is stopping, nothing else can end a QEMU that hangs.
    const watched = (state: Socket) =>
      store(state.setTimeout(SILENCE_MS, () => this.process.kill("SIGKILL")));
    try {
      await exportState(this.monitor, watched, { withMemory: true });
    } catch (error) {
      await this.monitor.execute("cont").catch(() => {});
      throw error;
    }
    // It has flushed its disks and let go of them.
    this.process.kill("SIGKILL");
    await this.ended;
  }

  /** Until it resolves, what is sent on the links waits, and nothing may be sent on the shares' ports. */
  async resume(plugged: Record<string, Device>, feed: (state: Writable) => Promise<void>): Promise<void> {
    // QEMU would hand bytes to a port that it has only half loaded.
    const ports = [this.ports.control, this.ports.net];
    for (const port of ports) port.cork();
    for (const [id, device] of Object.entries(plugged)) this.devices.set(id, device);
    for (const [id, device] of this.devices) await this.plug(id, device);
    await importState(this.monitor, feed);
    await this.monitor.execute("cont");
    for (const port of ports) port.uncork();
  }

  /** QEMU pauses the VM when the host's disk is full, and repeats the write when it is told to go on. */
  private stall(): void {
    const isNew = !this.isStalled;
    this.stalledAt = performance.now();
    if (isNew) for (const listener of this.stallListeners) listener();
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      this.monitor.execute("cont").catch(() => {});
    }, STALL_RETRY_MS).unref();
  }

  /** Ends QEMU, which first writes out what it has of the disk. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.process.kill("SIGTERM");
    const timer = setTimeout(() => this.process.kill("SIGKILL"), QUIT_MS);
    await this.ended;
    clearTimeout(timer);
  }
}

import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { outputOf } from "../../src/host/programs.ts";
import { shellQuote } from "../../src/host/text.ts";
import { QEMU, QEMU_IMG } from "../../src/vm/machine.ts";
import { Monitor } from "../../src/vm/monitor.ts";
import { outcomeOf, succeeded } from "../../test/support/host.ts";
import {
  freePort,
  hasVirtiofs,
  isRoot,
  STOCK_UID,
  StockFd,
  type StockMachine,
  spawnTied,
  stockArguments,
  virtiofsdCommand,
} from "./machine.ts";

const READY_LINE = "ready for logins";
const POLL_MS = 10;
const BOOT_TIMEOUT_MS = 15 * 60_000;

export const DEV_CONTAINER = "dev";

/** What every stock VM starts from. */
export interface StockInstall extends Pick<StockMachine, "shape" | "image" | "initrd" | "disk"> {
  key: string;
}

/** The usual recipe: systemd, sshd, user networking and a shared folder, used over one SSH connection. */
export class StockVm implements AsyncDisposable {
  private readonly folder = mkdtempSync(join(tmpdir(), "stock-vm-"));
  /** The host's folder that the VM shares. */
  readonly share = join(this.folder, "share");
  /** Where the VM and the dev container see `share`, by each protocol, and a folder on the VM's own disk. */
  readonly paths = {
    "9p": "/share/9p",
    virtiofs: hasVirtiofs ? "/share/virtiofs" : undefined,
    disk: "/home/dev/disk",
  };
  /** User networking carries what is sent to this address to the host's loopback. */
  readonly hostAddress = "10.0.2.2";

  private readonly controlPath = join(this.folder, "ssh");
  private readonly processes: ChildProcess[] = [];
  private readonly hasEnded = new AbortController();
  private monitor: Monitor | undefined;
  private output = "";

  constructor(private readonly install: StockInstall) {}

  /** QEMU, virtiofsd and the SSH connection. */
  get pids(): number[] {
    return this.processes.flatMap(({ pid }) => pid ?? []);
  }

  /** Boots on a new overlay of the installed disk, and starts the dev container. */
  async start(): Promise<void> {
    const disk = join(this.folder, "disk.qcow2");
    await outputOf(QEMU_IMG.program, ["create", "-f", "qcow2", "-F", "qcow2", "-b", this.install.disk, disk]);
    await this.boot(disk, []);
    await this.ssh(`podman start ${DEV_CONTAINER}`);
  }

  /** Resolves once the SSH connection stands. */
  async boot(disk: string, kernelOptions: string[]): Promise<void> {
    mkdirSync(this.share);
    await this.handOver();
    const virtiofsSocket = hasVirtiofs ? join(this.folder, "virtiofs") : undefined;
    if (virtiofsSocket) {
      this.keep(virtiofsdCommand(this.share, virtiofsSocket));
      await this.until(() => existsSync(virtiofsSocket));
    }
    const sshPort = await freePort();
    const machine = { ...this.install, disk, share: this.share, sshPort, virtiofsSocket, kernelOptions };
    const { stdio } = this.keep([QEMU.program, ...stockArguments(machine)], ["pipe", "pipe"]);
    this.monitor = new Monitor((stdio[StockFd.monitor] as Socket).on("error", () => {}));
    stdio[StockFd.console]?.on("data", (bytes) => this.record(bytes)).on("error", () => {});
    await this.until(() => this.output.includes(READY_LINE));

    const trust = ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"];
    const login = ["-p", String(sshPort), "-i", this.install.key, "-o", "IdentitiesOnly=yes"];
    this.keep(["ssh", "-M", "-N", ...trust, ...login, ...this.sshArguments()]);
    await this.until(() => existsSync(this.controlPath));
  }

  /** Call it after writing in `share` on the host: the VM's user must own the files. */
  async handOver(): Promise<void> {
    if (isRoot) await outputOf("chown", ["-R", `${STOCK_UID}:${STOCK_UID}`, this.share]);
  }

  /** Starts a shell script in the VM, as the engine's user. */
  spawn(script: string): ChildProcessWithoutNullStreams {
    return spawn("ssh", [...this.sshArguments(), script]);
  }

  /** Runs a shell script in the VM, which must succeed, and gives its stdout. */
  async ssh(script: string): Promise<string> {
    const child = this.spawn(script);
    child.stdin.end();
    return succeeded(await outcomeOf(child));
  }

  /** The counterpart of `pinfold run`: `ssh` and `podman exec`. */
  run(argv: string[], cwd = "/"): Promise<string> {
    return this.ssh(["podman", "exec", "--workdir", cwd, DEV_CONTAINER, ...argv].map(shellQuote).join(" "));
  }

  sh(script: string, cwd?: string): Promise<string> {
    return this.run(["sh", "-ec", script], cwd);
  }

  /** Has QEMU forward a port of the host's loopback to one of the VM, and gives the host's. */
  async forward(guestPort: number): Promise<number> {
    const port = await freePort();
    const command = `hostfwd_add net tcp:127.0.0.1:${port}-:${guestPort}`;
    const complaint = await this.monitor?.execute("human-monitor-command", { "command-line": command });
    if (complaint) throw new Error(String(complaint));
    return port;
  }

  /** Shuts the system down, in the boot that installs it. */
  async finishInstall(): Promise<void> {
    this.spawn("touch /dev/shm/installed").stdin.end();
    if (this.qemu) await once(this.qemu, "exit");
  }

  /** In any later boot its user cannot shut it down. So this syncs, and has QEMU write its disk out and end. */
  async switchOff(): Promise<void> {
    await this.ssh("sync");
    if (this.qemu?.kill()) await once(this.qemu, "exit");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const running = this.processes.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    rmSync(this.folder, { recursive: true, force: true });
  }

  private get qemu(): ChildProcess | undefined {
    return this.processes.find(({ spawnargs }) => spawnargs.includes(QEMU.program));
  }

  private sshArguments(): string[] {
    return ["-F", "none", "-o", "BatchMode=yes", "-S", this.controlPath, "dev@127.0.0.1"];
  }

  private keep(command: string[], sockets: "pipe"[] = []): ChildProcess {
    const child = spawnTied(command, ["ignore", "ignore", "pipe", ...sockets]);
    child.stderr?.on("data", (bytes) => this.record(bytes));
    child.on("exit", () => this.hasEnded.abort());
    this.processes.push(child);
    return child;
  }

  private record(bytes: Buffer): void {
    this.output += bytes;
  }

  private async until(condition: () => boolean): Promise<void> {
    const deadline = Date.now() + BOOT_TIMEOUT_MS;
    while (!condition()) {
      if (this.hasEnded.signal.aborted || this.output.includes("emergency mode") || Date.now() > deadline) {
        throw new Error(`The stock VM did not start:\n${this.output}`);
      }
      await sleep(POLL_MS);
    }
  }
}

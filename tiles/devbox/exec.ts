import { setTimeout as sleep } from "node:timers/promises";
import type { ServerChannel } from "ssh2";
import { write } from "../../src/ssh/protocol.ts";
import { runningContainer } from "./containers.ts";
import { ask, attach, send } from "./engine.ts";
import { frames } from "./frames.ts";
import { borrowed } from "./layout.ts";

const POLL_MS = 50;
/** What `scp -O` asks the far side to run. */
const SCP_SERVER = /^scp ((?:-\w+ )*-[tf] )/;
const IN_BEST_SHELL = 'cd 2>/dev/null; exec "$(command -v bash || echo /bin/sh)" "$@"';

/** One process of an SSH session, in a container. */
export class Exec {
  readonly env: string[] = [];
  terminal: { rows: number; cols: number } | undefined;
  private id: string | undefined;
  private hasEnded = false;
  private clientHasGone = false;

  constructor(private readonly container: string) {}

  /** With no command, a login shell. */
  shell(channel: ServerChannel, command?: string): Promise<number> {
    const line = command?.replace(
      SCP_SERVER,
      (_all, options) => `${borrowed("/usr/bin/scp").join(" ")} ${options}`,
    );
    return this.run(channel, ["/bin/sh", "-c", IN_BEST_SHELL, "sh", ...(line ? ["-c", line] : ["-l"])]);
  }

  sftp(channel: ServerChannel): Promise<number> {
    return this.run(channel, [...borrowed("/usr/lib/openssh/sftp-server"), "-d", "%d"]);
  }

  resize(size: { rows: number; cols: number }): void {
    if (!this.terminal) return;
    this.terminal = size;
    // The process may have ended.
    if (this.id) send(`/exec/${this.id}/resize?h=${size.rows}&w=${size.cols}`, {}).catch(() => {});
  }

  /** The engine lets a process run on when its client has gone. */
  async hangUp(): Promise<void> {
    this.clientHasGone = true;
    if (this.hasEnded || !this.id) return;
    try {
      const { Pid } = await this.inspect();
      if (Pid > 0) process.kill(-Pid, "SIGHUP");
    } catch {
      // It has ended by itself.
    }
  }

  private async run(channel: ServerChannel, argv: string[]): Promise<number> {
    const size = this.terminal;
    const Tty = size !== undefined;
    const { Id: container } = await runningContainer(this.container);
    const streams = { AttachStdin: true, AttachStdout: true, AttachStderr: true };
    const { Id } = await ask<{ Id: string }>(`/containers/${container}/exec`, {
      ...streams,
      Tty,
      Cmd: argv,
      Env: this.env,
    });
    const socket = await attach(`/exec/${Id}/start`, { Tty, h: size?.rows, w: size?.cols });
    this.id = Id;
    if (this.terminal && this.terminal !== size) this.resize(this.terminal);
    if (this.clientHasGone) this.hangUp();

    // A terminal has no end of input.
    channel.pipe(
      socket.on("error", () => {}),
      { end: !Tty },
    );
    if (Tty) for await (const bytes of socket) await this.show(channel, "stdout", bytes);
    else for await (const frame of frames(socket)) await this.show(channel, ...frame);
    channel.unpipe(socket).resume();
    return await this.exitStatus();
  }

  private async show(...args: Parameters<typeof write>): Promise<void> {
    if (!this.clientHasGone) await write(...args);
  }

  private async exitStatus(): Promise<number> {
    for (;;) {
      const { Running, ExitCode } = await this.inspect();
      this.hasEnded = !Running;
      if (this.hasEnded) return ExitCode;
      await sleep(POLL_MS);
    }
  }

  private inspect() {
    return ask<{ Running: boolean; ExitCode: number; Pid: number }>(`/exec/${this.id}/json`);
  }
}

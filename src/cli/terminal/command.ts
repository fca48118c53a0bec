import { PinfoldError } from "../../host/errors.ts";
import type { Channel } from "../../link/channel.ts";
import type { ExecNote, ExecRequest } from "../../link/exec.ts";
import { outputReader } from "../../link/exec-output.ts";
import type { Supervisor } from "../../yard/client.ts";
import type { CommandNote } from "../../yard/supervisor/command.ts";
import { notice } from "./output.ts";

const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"] as const;
/** As if ended by SIGPIPE. */
const BROKEN_PIPE_STATUS = 141;

const windowSize = () => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/**
 * Runs a command in the box, or in a tile, on this process's stdin, stdout and stderr, and gives its exit status.
 * It uses stdin up, so no command or question can follow it.
 */
export function attachCommand(
  supervisor: Supervisor,
  command: Pick<ExecRequest, "argv" | "cwd" | "env" | "publish" | "title"> & { tile?: string },
  onClosingNotice: (line: string) => void = notice,
) {
  const { stdin, stdout, stderr } = process;
  const request: ExecRequest = { where: "box", ...command };
  if (stdout.isTTY) {
    request.terminal = { streams: [Boolean(stdin.isTTY), true, Boolean(stderr.isTTY)], ...windowSize() };
    const { TERM = "xterm", NO_COLOR } = process.env;
    request.env = { TERM, ...(NO_COLOR && { NO_COLOR: "1" }), ...request.env };
  }
  const channel = supervisor.open(command.tile ? "tiles.exec" : "command", request);

  let status: number | undefined;
  let detach = () => {};
  const notices: string[] = [];
  channel.onNote = (value) => {
    const note = value as CommandNote;
    if ("notices" in note) notices.push(...note.notices);
    else if ("say" in note) notice(note.say);
    else detach = sendInput(channel, request);
  };
  showOutput(channel, (exit) => {
    status = exit;
  });
  channel.onEnd = () => channel.reset("the command has ended");

  return new Promise<number>((resolve, reject) => {
    channel.onClose = (reason) => {
      detach();
      for (const line of notices) onClosingNotice(line);
      if (status !== undefined) return resolve(status);
      const lost = reason === undefined || reason === "the connection was lost";
      const message = "The yard stopped while the command was running: its supervisor has ended.";
      reject(
        lost
          ? new PinfoldError(message, "Run the command again, which starts the yard.")
          : new PinfoldError(reason),
      );
    };
  });
}

function showOutput(channel: Channel, onExit: (status: number) => void): void {
  let received = 0;
  let unwritten = 0;
  const release = () => {
    if (unwritten > 0) return;
    channel.consumed(received);
    received = 0;
  };
  const read = outputReader((stream, bytes) => {
    unwritten++;
    process[stream].write(bytes, () => {
      unwritten--;
      release();
    });
  }, onExit);
  channel.onData = (bytes) => {
    received += bytes.length;
    read(bytes);
    release();
  };
  for (const stream of [process.stdout, process.stderr]) {
    stream.removeAllListeners("error").on("error", () => {
      onExit(BROKEN_PIPE_STATUS);
      channel.reset("the command's output was closed");
    });
  }
}

/** Returns a function that gives the terminal back. */
function sendInput(channel: Channel, { terminal }: ExecRequest): () => void {
  const { stdin, stdout } = process;
  const note = (value: ExecNote) => channel.note(value);
  const forward = (signal: NodeJS.Signals) => note({ signal });
  const resize = () => note(windowSize());
  const raw = terminal?.streams[0];
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  stdout.on("resize", resize);
  if (raw) stdin.setRawMode(true);

  stdin.on("data", (bytes: Buffer) => channel.write(bytes) || stdin.pause());
  stdin.on("end", () => channel.end()).on("error", () => channel.end());
  channel.onDrain = () => stdin.resume();
  // A question leaves it paused, and then a listener does not start it.
  stdin.resume();
  return () => {
    for (const signal of FORWARDED_SIGNALS) process.off(signal, forward);
    stdout.off("resize", resize);
    if (raw) stdin.setRawMode(false);
    stdin.destroy();
  };
}

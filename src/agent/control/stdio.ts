import { closeSync, constants, fchownSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { type ExecRequest, Output } from "../../link/exec.ts";
import { ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { deviceSocket } from "../system/device-socket.ts";
import { checked, libc } from "../system/libc.ts";
import { O_CLOEXEC, pipe } from "../system/spawn.ts";

const TIOCSWINSZ = 0x5414;
const TIOCSPTLCK = 0x40045431;
const TIOCGPTPEER = 0x5441;
const TERMINAL_FLAGS = constants.O_RDWR | constants.O_NOCTTY | O_CLOEXEC;

const ioctl = libc.func("int ioctl(int fd, unsigned long request, void *argument)");
const ioctlWithNumber = checked("int ioctl(int fd, unsigned long request, int argument)");

/** Both ends of a command's stdin, stdout and stderr. */
export interface Stdio {
  /** The command's ends. Close them with `started`. */
  child: number[];
  /** The one of them that is a terminal. */
  terminal: number | undefined;
  input: Socket;
  outputs: { kind: number; socket: Socket }[];
  started(): void;
  resize(rows: number, columns: number): void;
}

export const openTerminal = () => openSync("/dev/pts/ptmx", TERMINAL_FLAGS | constants.O_NONBLOCK);

/** Real pipes, not Node's socket pairs: a command can open a pipe again as /dev/stdout. */
export function openStdio(request: ExecRequest, master: number | undefined): Stdio {
  let terminal: number | undefined;
  let terminalSocket: Socket | undefined;
  const outputs: Stdio["outputs"] = [];
  if (master !== undefined) {
    terminalSocket = deviceSocket(master);
    ioctl(master, TIOCSPTLCK, new Int32Array(1));
    terminal = ioctlWithNumber(master, TIOCGPTPEER, TERMINAL_FLAGS);
    outputs.push({ kind: Output.stdout, socket: terminalSocket });
  }

  let input = terminalSocket;
  const child = [0, Output.stdout, Output.stderr].map((stream) => {
    if (terminal !== undefined && request.terminal?.streams[stream]) return terminal;
    const { read, write } = pipe();
    if (request.where !== "root") fchownSync(read, ENGINE_UID, ENGINE_GID);
    if (stream === 0) {
      input = new Socket({ fd: write, readable: false });
      return read;
    }
    outputs.push({ kind: stream, socket: new Socket({ fd: read, writable: false }) });
    return write;
  });

  return {
    child,
    terminal,
    input: input as Socket,
    outputs,
    started: () => {
      for (const fd of new Set(child)) closeSync(fd);
    },
    resize: (rows, columns) => {
      if (!terminalSocket?.destroyed) ioctl(master, TIOCSWINSZ, Uint16Array.of(rows, columns, 0, 0));
    },
  };
}

export function closeStdio({ input, outputs }: Stdio): void {
  input.destroy();
  for (const { socket } of outputs) socket.destroy();
}

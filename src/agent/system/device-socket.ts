import { Socket, type SocketConstructorOpts } from "node:net";

interface PipeBinding {
  Pipe: new (type: number) => { open(fd: number): number };
  constants: { SOCKET: number };
}

const { Pipe, constants } = (process as unknown as { binding(name: string): PipeBinding }).binding(
  "pipe_wrap",
);

/**
 * Polls a character device in the event loop. Node's public API would send each read through the thread
 * pool, which is several times slower.
 */
export function deviceSocket(fd: number): Socket {
  const handle = new Pipe(constants.SOCKET);
  handle.open(fd);
  return new Socket({ handle, allowHalfOpen: true } as SocketConstructorOpts);
}

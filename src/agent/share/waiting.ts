import { libc } from "../system/libc.ts";

const poll = libc.func("int poll(void *descriptors, ulong count, int milliseconds)");
const yieldProcessor = libc.func("int sched_yield()");

const POLLIN = 1;
const FOR_EVER = -1;
const LINGER_MS = 0.3;
const asked = new Int32Array([0, POLLIN]);

function isReadable(fd: number, milliseconds: number): boolean {
  asked[0] = fd;
  return poll(asked, 1, milliseconds) !== 0;
}

export const hasMore = (fd: number) => isReadable(fd, 0);

/**
 * Stays awake for a moment in case more comes. A program's next request usually follows its last at once, and
 * putting an emulated processor to sleep and waking it costs more than this wait.
 */
export function linger(fd: number): void {
  const until = performance.now() + LINGER_MS;
  while (!hasMore(fd) && performance.now() < until) yieldProcessor();
}

/**
 * On a port, polling also makes the driver collect the buffers that it has sent. Until it does, an interrupt for any other
 * port wakes a thread that is blocked in a read of this one.
 */
export function waitForMore(fd: number): void {
  isReadable(fd, FOR_EVER);
}

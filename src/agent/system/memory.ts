import koffi from "koffi";
import { PAGE_BYTES } from "../../link/fuse.ts";
import { libc, systemError } from "./libc.ts";

/**
 * Blocking reads and writes by address. Unlike Node's own they make no object and throw no exception,
 * which matters for code that runs for every file operation under emulation.
 */

const read = libc.func("long read(int fd, uintptr_t into, size_t count)");
const write = libc.func("long write(int fd, uintptr_t from, size_t count)");
const pread = libc.func("long pread(int fd, uintptr_t into, size_t count, long offset)");
const pwrite = libc.func("long pwrite(int fd, uintptr_t from, size_t count, long offset)");
const readv = libc.func("long readv(int fd, const void *vector, int count)");
const addressOf = libc.func("uintptr_t memmove(void *to, const void *from, size_t count)");
const usleep = libc.func("int usleep(uint microseconds)");

const { EAGAIN } = koffi.os.errno;
const WORD = 2 ** 32;
const WORDS_PER_IOVEC = 4;
export const PAGES_PER_READ = 64;
const HOST_AWAY_MICROSECONDS = 2000;
const vector = new Uint32Array(WORDS_PER_IOVEC * PAGES_PER_READ);

function retryOrThrow(call: string): void {
  const errno = koffi.errno();
  if (errno !== koffi.os.errno.EINTR) throw systemError(call, errno);
}

const wholePages = (length: number) => Math.ceil(length / PAGE_BYTES) * PAGE_BYTES;

/** Whole pages at a fixed address. */
export class Memory {
  readonly bytes: Buffer;
  readonly fields: DataView;
  private readonly address: number;

  constructor(length: number) {
    const room = Buffer.allocUnsafeSlow(wholePages(length) + PAGE_BYTES);
    const start = Number(addressOf(room, room, 0));
    this.address = wholePages(start);
    this.bytes = Buffer.from(room.buffer, this.address - start, wholePages(length));
    this.fields = new DataView(room.buffer, this.bytes.byteOffset, this.bytes.length);
  }

  u32(at: number): number {
    return this.fields.getUint32(at, true);
  }

  u64(at: number): number {
    return this.fields.getUint32(at, true) + this.fields.getUint32(at + 4, true) * WORD;
  }

  /** Takes one request from the kernel. Gives 0 if none is waiting. */
  readRequest(device: number, at: number): number {
    for (;;) {
      const length: number = read(device, this.address + at, this.bytes.length - at);
      if (length >= 0) return length;
      if (koffi.errno() === EAGAIN) return 0;
      retryOrThrow("reading /dev/fuse");
    }
  }

  /** The kernel refuses a message about what it no longer has, which is no fault. */
  tellKernel(device: number, at: number, length: number): void {
    write(device, this.address + at, length);
  }

  /** Waits for some bytes from a port, up to `end`. Returns where they stop. */
  receive(port: number, at: number, end: number): number {
    for (;;) {
      const length =
        end - at > PAGE_BYTES ? this.readPages(port, at, end) : read(port, this.address + at, end - at);
      if (length > 0) return at + length;
      // A port reads as empty while the VM is being saved or restored.
      if (length === 0) usleep(HOST_AWAY_MICROSECONDS);
      else retryOrThrow("reading a port");
    }
  }

  send(port: number, length: number): void {
    for (let at = 0; at < length; ) {
      const written: number = write(port, this.address + at, length - at);
      if (written >= 0) at += written;
      else retryOrThrow("writing to a port");
    }
  }

  /** Fills this from its start. @param offset At a page's edge. */
  fetch(hatch: number, offset: number, length: number): void {
    if (pread(hatch, this.address, wholePages(length), offset) < length)
      throw systemError("reading the hatch", koffi.errno());
  }

  put(hatch: number, offset: number, length: number): void {
    if (pwrite(hatch, this.address, wholePages(length), offset) < length)
      throw systemError("writing the hatch", koffi.errno());
  }

  /** One read of a port, which gives one page for each buffer. Gives the count, or -1. */
  readPages(port: number, start: number, end: number): number {
    let count = 0;
    for (let at = start; at < end && count < PAGES_PER_READ; at += PAGE_BYTES, count++) {
      const address = this.address + at;
      vector[WORDS_PER_IOVEC * count] = address;
      vector[WORDS_PER_IOVEC * count + 1] = address / WORD;
      vector[WORDS_PER_IOVEC * count + 2] = Math.min(PAGE_BYTES, end - at);
    }
    return readv(port, vector, count);
  }
}

import { frameBytes, HEADER_BYTES, MAX_PAYLOAD_BYTES } from "../../link/frames.ts";
import { libc } from "../system/libc.ts";

/** The driver hands over one page for each buffer of a read. */
const PAGE_BYTES = 4096;
const PAGES_PER_READ = 96;
const READ_BYTES = PAGE_BYTES * PAGES_PER_READ;
/** An `iovec` in 32-bit words: the low and high halves of its address, and then of its length. */
const IOVEC_WORDS = 4;
const WORD = 2 ** 32;

const readv = libc.func("long readv(int fd, const void *vector, int count)");
const addressOf = libc.func("uintptr_t memmove(void *to, const void *from, size_t count)");

/**
 * Reads whole frames from a virtio port, always into the same memory: fresh memory costs a page fault for
 * each 4 KB, which under emulation is dearer than the copy.
 */
export class PortReader {
  /** How many bytes have been read in all. */
  total = 0;
  private readonly input = Buffer.allocUnsafeSlow(MAX_PAYLOAD_BYTES + 2 * READ_BYTES);
  private readonly inputAddress = Number(addressOf(this.input, this.input, 0));
  private readonly vector = new Int32Array(IOVEC_WORDS * PAGES_PER_READ);
  private vectorAt = -1;
  private start = 0;
  private end = 0;

  constructor(private readonly fd: number) {}

  /** The frames are overwritten by the next call. */
  read(): Buffer {
    const { input } = this;
    if (this.start === this.end || this.end + READ_BYTES > input.length) {
      if (this.start < this.end) input.copyWithin(0, this.start, this.end);
      this.end -= this.start;
      this.start = 0;
    }
    if (this.vectorAt !== this.end) this.aimVector();
    const count = Math.max(readv(this.fd, this.vector, PAGES_PER_READ), 0);
    this.total += count;
    this.end += count;

    const first = this.start;
    while (this.end - this.start >= HEADER_BYTES) {
      const next = this.start + frameBytes(input, this.start);
      if (next > this.end) break;
      this.start = next;
    }
    return input.subarray(first, this.start);
  }

  /** In small integers, which unlike BigInts are not allocated. */
  private aimVector(): void {
    const { vector } = this;
    const address = this.inputAddress + this.end;
    let high = Math.floor(address / WORD);
    let low = address | 0;
    for (let at = 0; at < vector.length; at += IOVEC_WORDS) {
      vector[at] = low;
      vector[at + 1] = high;
      vector[at + 2] = PAGE_BYTES;
      if (low < 0 && low + PAGE_BYTES >= 0) high++;
      low = (low + PAGE_BYTES) | 0;
    }
    this.vectorAt = this.end;
  }
}

import { writevSync } from "node:fs";
import { HEADER_BYTES, MAX_PAYLOAD_BYTES } from "../../link/frames.ts";
import type { Wire } from "../../link/link.ts";
import { libc } from "../system/libc.ts";
import { type Poller, READABLE, WRITABLE } from "./poller.ts";

/** The driver hands over one page for each buffer of a read, and takes 32 KB for each write. */
const PAGE_BYTES = 4096;
const PAGES_PER_READ = 128;
const WRITE_BYTES = 32 << 10;
const READ_BYTES = PAGE_BYTES * PAGES_PER_READ;
const INPUT_BYTES = 2 * (MAX_PAYLOAD_BYTES + READ_BYTES);
const SLAB_BYTES = 256 << 10;
const MAX_SPARE_SLABS = 16;

/** The header's second word holds the payload's length, under the frame's kind. */
const frameBytes = (bytes: Buffer, at: number) => HEADER_BYTES + bytes.readUIntLE(at + 4, 3);

const readv = libc.func("long readv(int fd, const void *vector, int count)");
const addressOf = libc.func("uintptr_t memmove(void *to, const void *from, size_t count)");

/**
 * Carries a link over a virtio port without allocating for its data: fresh memory costs a page fault for
 * each 4 KB, which under emulation is dearer than the copy.
 */
export class PortWire implements Wire {
  private readonly input = Buffer.allocUnsafeSlow(INPUT_BYTES);
  /** One `iovec` for each page of `input`, shifted so that the first starts where the next byte goes. */
  private readonly vector = new BigUint64Array(2 * PAGES_PER_READ).fill(BigInt(PAGE_BYTES));
  private readonly inputAddress = BigInt(addressOf(this.input, this.input, 0));
  private vectorAt = -1;
  private start = 0;
  private end = 0;
  private backlog: Buffer[] = [];
  private stalled: (() => void)[] = [];
  private spent: Buffer[] = [];
  private readonly spare: Buffer[] = [];

  /** @param deliver Gets whole frames, in memory that is used again once it returns. */
  constructor(
    private readonly fd: number,
    private readonly poller: Poller,
    private readonly deliver: (frames: Buffer) => void,
  ) {
    poller.watch(fd, READABLE, (events) => {
      if (events & WRITABLE) this.drain();
      if (events & READABLE) this.read();
    });
  }

  get congested(): boolean {
    return this.backlog.length > 0;
  }

  whenClear(resume: () => void): void {
    this.stalled.push(resume);
  }

  /** Memory to read a socket into. */
  takeSlab(): Buffer {
    return this.spare.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES);
  }

  /** For a slab that nothing refers to. */
  returnSlab(slab: Buffer): void {
    if (this.spare.length < MAX_SPARE_SLABS) this.spare.push(slab);
  }

  /** For a slab whose bytes the link has taken, and will write at the end of this turn. */
  returnSlabOnceWritten(slab: Buffer): void {
    this.spent.push(slab);
  }

  write(buffers: Buffer[]): void {
    let length = 0;
    for (const buffer of buffers) length += buffer.length;
    const wasCongested = this.congested;
    // Each buffer costs an exit to the hypervisor.
    this.backlog.push(...(length <= WRITE_BYTES ? [Buffer.concat(buffers, length)] : buffers));
    if (!wasCongested && !this.flush()) this.poller.change(this.fd, READABLE | WRITABLE);
  }

  close(): void {}

  private drain(): void {
    if (!this.flush()) return;
    this.poller.change(this.fd, READABLE);
    for (const resume of this.stalled.splice(0)) resume();
  }

  private flush(): boolean {
    let written = 0;
    try {
      written = writevSync(this.fd, this.backlog);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
    }
    const left: Buffer[] = [];
    for (const buffer of this.backlog) {
      if (written < buffer.length) left.push(buffer.subarray(Math.max(written, 0)));
      written -= buffer.length;
    }
    this.backlog = left;
    return left.length === 0;
  }

  /** Call between turns, when the link has written all that it took. */
  endTurn(): void {
    if (this.spent.length === 0 || this.congested) return;
    for (const slab of this.spent) this.returnSlab(slab);
    this.spent = [];
  }

  private read(): void {
    const { input } = this;
    if (this.start === this.end || this.end + READ_BYTES > input.length) {
      if (this.start < this.end) input.copyWithin(0, this.start, this.end);
      this.end -= this.start;
      this.start = 0;
    }
    this.aimVector();
    const count: number = readv(this.fd, this.vector, PAGES_PER_READ);
    if (count <= 0) return;
    this.end += count;

    const first = this.start;
    while (this.end - this.start >= HEADER_BYTES && this.start + frameBytes(input, this.start) <= this.end) {
      this.start += frameBytes(input, this.start);
    }
    if (this.start > first) this.deliver(input.subarray(first, this.start));
  }

  private aimVector(): void {
    if (this.vectorAt === this.end) return;
    this.vectorAt = this.end;
    let address = this.inputAddress + BigInt(this.end);
    for (let page = 0; page < PAGES_PER_READ; page++, address += BigInt(PAGE_BYTES)) {
      this.vector[2 * page] = address;
    }
  }
}

import { writevSync } from "node:fs";
import type { Wire } from "../../link/link.ts";
import { libc } from "../system/libc.ts";
import { type Poller, READABLE, WRITABLE } from "./poller.ts";

/** The driver takes this much for each write, whole or not at all, and each costs an exit to the hypervisor. */
const WRITE_BYTES = 32 << 10;
const SLAB_BYTES = 256 << 10;
const MAX_SPARE_SLABS = 16;

const write = libc.func("long write(int fd, const void *bytes, size_t count)");

/** Writes a link's frames to a virtio port, and lends the memory that sockets are read into. */
export class PortWire implements Wire {
  private readonly gathered = Buffer.allocUnsafeSlow(WRITE_BYTES);
  private backlog: Buffer[] = [];
  private readonly stalled: (() => void)[] = [];
  private readonly spare: Buffer[] = [];
  /** Slabs whose bytes the link has taken in this turn, and those that the backlog may refer to. */
  private readonly taken: Buffer[] = [];
  private readonly inBacklog: Buffer[] = [];

  constructor(
    private readonly fd: number,
    private readonly poller: Poller,
    onReadable: () => void,
  ) {
    poller.watch(fd, READABLE, (events) => {
      if (events & WRITABLE) this.drain();
      if (events & READABLE) onReadable();
    });
  }

  get congested(): boolean {
    return this.backlog.length > 0;
  }

  whenClear(resume: () => void): void {
    this.stalled.push(resume);
  }

  takeSlab(): Buffer {
    return this.spare.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES);
  }

  /** For a slab that nothing refers to. */
  returnSlab(slab: Buffer): void {
    if (this.spare.length < MAX_SPARE_SLABS) this.spare.push(slab);
  }

  /** For a slab whose bytes the link has taken, and will write at the end of this turn. */
  returnSlabOnceWritten(slab: Buffer): void {
    this.taken.push(slab);
  }

  /** Call between turns, when the link has handed over all that it took. */
  endTurn(): void {
    for (let slab = this.taken.pop(); slab; slab = this.taken.pop()) {
      if (this.congested) this.inBacklog.push(slab);
      else this.returnSlab(slab);
    }
  }

  write(buffers: Buffer[]): void {
    if (this.congested) {
      for (const buffer of buffers) this.backlog.push(buffer);
    } else if (!this.writeAsOne(buffers)) {
      this.backlog = buffers;
      if (!this.flush()) this.poller.change(this.fd, READABLE | WRITABLE);
    }
  }

  close(): void {}

  private writeAsOne(buffers: Buffer[]): boolean {
    let length = 0;
    for (const buffer of buffers) {
      if (length + buffer.length > WRITE_BYTES) return false;
      this.gathered.set(buffer, length);
      length += buffer.length;
    }
    return write(this.fd, this.gathered, length) >= 0;
  }

  private drain(): void {
    if (!this.flush()) return;
    this.poller.change(this.fd, READABLE);
    for (const slab of this.inBacklog.splice(0)) this.returnSlab(slab);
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
}

import { writevSync } from "node:fs";
import type { Socket } from "node:net";
import { frameHeader } from "../link/frames.ts";
import { encodePointer, HatchRegion, MIN_HATCHED_BYTES, Pointer } from "../link/hatch.ts";
import { joined } from "../link/link.ts";
import { POINTER_KIND } from "../link/net.ts";

const RING = HatchRegion.downloads;
/** A write is never split at the ring's end, which can waste as much again. */
const MAX_IN_RING_BYTES = RING.bytes / 2;
/** Leaves room in the ring for the reads that are under way when downloads pause. */
const MAX_IN_FLIGHT_BYTES = MAX_IN_RING_BYTES / 2;

/** What all the connections of one VM share, so that together they hold a bounded amount of memory. */
export class Flow {
  /** What uploads hold while their servers do not read. */
  heldBytes = 0;
  private unread = 0;
  private ringEnd = 0;
  private readonly waiting = new Set<() => void>();

  constructor(
    private readonly port: Socket,
    private readonly hatch: number,
  ) {
    port.on("drain", () => this.resume());
  }

  /** Downloads pause, so that new lookups do not queue behind them. The guest's word cannot grow the queue on the host. */
  get congested(): boolean {
    return Math.max(this.unread, this.port.writableLength) > MAX_IN_FLIGHT_BYTES;
  }

  /** Gives what to write to the port for these frames: a pointer to them, if they are long and the hatch has room. */
  pack(frames: Buffer[]): Buffer {
    const length = frames.reduce((sum, bytes) => sum + bytes.length, 0);
    this.unread += length;
    if (length < MIN_HATCHED_BYTES || Math.max(this.unread, length) > MAX_IN_RING_BYTES)
      return joined(frames);
    const start = this.ringEnd + length > RING.bytes ? 0 : this.ringEnd;
    writevSync(this.hatch, frames, RING.at + start);
    this.ringEnd = start + length;
    return joined([frameHeader(0, POINTER_KIND, Pointer.bytes), encodePointer(start, length)]);
  }

  /** The guest says that it has read so many more bytes of frames. */
  acknowledge(bytes: number): void {
    this.unread -= bytes;
    this.resume();
  }

  whenClear(resume: () => void): void {
    this.waiting.add(resume);
  }

  forget(resume: () => void): void {
    this.waiting.delete(resume);
  }

  private resume(): void {
    if (this.congested) return;
    const resumers = [...this.waiting];
    this.waiting.clear();
    for (const resume of resumers) resume();
  }
}

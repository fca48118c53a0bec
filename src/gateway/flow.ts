import type { Socket } from "node:net";
import { PORT_RING_BYTES } from "../link/net.ts";

/** Leaves room in the ring for the reads that are under way when downloads pause. */
const MAX_IN_FLIGHT_BYTES = PORT_RING_BYTES * (5 / 8);

/** What all the connections of one VM share, so that together they hold a bounded amount of memory. */
export class Flow {
  /** What uploads hold while their servers do not read. */
  heldBytes = 0;
  private takenByGuest = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly port: Socket) {
    port.on("drain", () => this.resume());
  }

  /**
   * Downloads pause before the port's ring is full. A full ring is refilled a page at a time, with an exit
   * and an interrupt for each, and new lookups would queue behind it. The guest's word cannot grow the queue
   * on the host.
   */
  get congested(): boolean {
    const { bytesWritten, writableLength } = this.port;
    return bytesWritten - this.takenByGuest > MAX_IN_FLIGHT_BYTES || writableLength > PORT_RING_BYTES;
  }

  /** The guest says that it has read so many more bytes from the port. */
  acknowledge(bytes: number): void {
    this.takenByGuest += bytes;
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

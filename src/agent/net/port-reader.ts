import { frameBytes, frameKind, HEADER_BYTES, MAX_PAYLOAD_BYTES } from "../../link/frames.ts";
import { PAGE_BYTES } from "../../link/fuse.ts";
import { HatchRegion, Pointer } from "../../link/hatch.ts";
import { POINTER_KIND } from "../../link/net.ts";
import { Memory } from "../system/memory.ts";

/** Long messages come through the hatch, so a read of the port is seldom more than this. */
const READ_BYTES = 16 * PAGE_BYTES;
/** The host sends more while this much is being passed on. */
const MAX_FETCHED_BYTES = 384 << 10;
const RING = HatchRegion.downloads;

/**
 * Reads whole frames from a virtio port and the hatch, always into the same memory: fresh memory costs a page
 * fault for each 4 KB, which under emulation is dearer than the copy.
 */
export class PortReader {
  private readonly input = new Memory(MAX_PAYLOAD_BYTES + 2 * READ_BYTES);
  private readonly fetched = new Memory(RING.bytes);
  private start = 0;
  private end = 0;
  /** What has been pointed to and not yet fetched. */
  private from = 0;
  private to = 0;

  /** @param onFrames The frames are overwritten after it has returned. */
  constructor(
    private readonly port: number,
    private readonly hatch: number,
    private readonly onFrames: (frames: Buffer) => void,
  ) {}

  read(): void {
    // A read ends with the first short write of the host's, and each pointer is one.
    while (this.readPort() && this.from < this.to && this.to - this.from < MAX_FETCHED_BYTES);
    this.fetch();
  }

  /** Gives false if nothing was waiting. */
  private readPort(): boolean {
    const { input } = this;
    const { bytes } = input;
    if (this.start === this.end || this.end + READ_BYTES > bytes.length) {
      if (this.start < this.end) bytes.copyWithin(0, this.start, this.end);
      this.end -= this.start;
      this.start = 0;
    }
    const count = input.readPages(this.port, this.end, this.end + READ_BYTES);
    if (count <= 0) return false;
    this.end += count;

    let first = this.start;
    while (this.end - this.start >= HEADER_BYTES) {
      const at = this.start;
      const next = at + frameBytes(bytes, at);
      if (next > this.end) break;
      this.start = next;
      if (frameKind(bytes, at) !== POINTER_KIND) continue;
      this.deliver(first, at);
      this.follow(
        input.u32(at + HEADER_BYTES + Pointer.start),
        input.u32(at + HEADER_BYTES + Pointer.length),
      );
      first = next;
    }
    this.deliver(first, this.start);
    return true;
  }

  private deliver(start: number, end: number): void {
    if (start === end) return;
    this.fetch();
    this.onFrames(this.input.bytes.subarray(start, end));
  }

  /** Neighbours are fetched together. */
  private follow(start: number, length: number): void {
    if (start !== this.to) {
      this.fetch();
      this.from = start;
    }
    this.to = start + length;
  }

  private fetch(): void {
    const { from, to, fetched } = this;
    if (from === to) return;
    this.from = to;
    const edge = from - (from % PAGE_BYTES);
    fetched.fetch(this.hatch, RING.at + edge, to - edge);
    this.onFrames(fetched.bytes.subarray(from - edge, to - edge));
  }
}

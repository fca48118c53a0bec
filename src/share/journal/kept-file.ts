import { PinfoldError } from "../../host/errors.ts";
import type { FileId } from "../identity.ts";
import { type BytePath, fsError, type OpenFile, type Tree } from "../tree.ts";
import { BLOCK_BYTES, type Block } from "./checkpoint.ts";
import type { Stamp } from "./state.ts";
import type { Store } from "./store.ts";

/** A file as it was: blocks that the journal kept, and for a large file the rest from the file itself. */
export class KeptFile {
  /** By index: the checkpoint that has the block, and where. */
  readonly blocks = new Map<number, [checkpoint: number, Block]>();
  /** Where the file is now, if the host has not written to it. Only known for a file not kept whole. */
  live?: BytePath;

  constructor(
    readonly id: FileId,
    readonly stamp: Stamp,
    /** The checkpoint at which the file was like this. */
    readonly checkpoint: number,
    private readonly store: Store,
    private readonly disk: Tree,
  ) {}

  get blockCount(): number {
    return Math.ceil(this.stamp.size / BLOCK_BYTES);
  }

  get whole(): boolean {
    return this.blocks.size === this.blockCount;
  }

  get available(): boolean {
    return this.whole || this.live !== undefined;
  }

  /** With `onlyKept`, leaves out what has never changed in the live file. */
  *pieces(onlyKept = false): Generator<[position: number, bytes: Buffer]> {
    let live: OpenFile | undefined;
    try {
      for (let index = 0; index < this.blockCount; index++) {
        const position = index * BLOCK_BYTES;
        const length = Math.min(BLOCK_BYTES, this.stamp.size - position);
        const kept = this.blocks.get(index);
        if (kept) yield [position, this.store.readBlock(...kept).subarray(0, length)];
        if (kept || onlyKept) continue;
        if (this.live === undefined) throw fsError("ENOENT");
        live ??= this.disk.open(this.live, "read");
        const bytes = Buffer.allocUnsafe(length);
        if (live.read(bytes, position) < length) throw fsError("EIO", this.live);
        yield [position, bytes];
      }
    } finally {
      live?.close();
    }
  }

  /** Throws if a kept block is damaged. */
  check(): void {
    for (const kept of this.blocks.values()) this.store.readBlock(...kept);
  }

  /** Undefined if the copy is damaged. */
  bytes(): Buffer | undefined {
    return unlessDamaged(() => Buffer.concat(Array.from(this.pieces(), ([, bytes]) => bytes)));
  }

  /** Compares with a file of the same size. */
  matches(path: BytePath): boolean {
    const file = this.disk.open(path, "read");
    try {
      return unlessDamaged(() => this.isIn(file, this.live === path)) ?? false;
    } finally {
      file.close();
    }
  }

  private isIn(file: OpenFile, onlyKept: boolean): boolean {
    for (const [position, bytes] of this.pieces(onlyKept)) if (!holds(file, position, bytes)) return false;
    return true;
  }
}

/** One damaged copy must not stand in the way of the others. Restoring it reports the damage. */
function unlessDamaged<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof PinfoldError) return undefined;
    throw error;
  }
}

export function holds(file: OpenFile, position: number, bytes: Buffer): boolean {
  const actual = Buffer.allocUnsafe(bytes.length);
  return file.read(actual, position) === bytes.length && actual.equals(bytes);
}

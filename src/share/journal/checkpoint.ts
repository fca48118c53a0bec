import type { FileId } from "../identity.ts";
import type { Ownership } from "../ownership/records.ts";
import type { BytePath } from "../tree.ts";
import { type Stamp, type State, sameStamp, sameState } from "./state.ts";

export const JOURNAL_FORMAT = 1;
export const BLOCK_BYTES = 64 << 10;
/** A file up to this size is copied whole when first touched. Of a larger one, only what is about to go. */
export const WHOLE_BYTES = 1 << 20;

export interface Counts {
  added: number;
  modified: number;
  deleted: number;
}

export interface Header {
  format: number;
  id: number;
  /** A step is what one `undo` takes back. This is the id of the first checkpoint of this one's step. */
  step: number;
  /** Milliseconds since 1970. */
  time: number;
  /** The command that was running. With none, a container or an editor made the changes. */
  command?: string;
  name?: string;
  /** Set when the changes are those of an undo: what it was asked for. */
  undo?: { to: number; paths?: BytePath[]; force: boolean };
  /** Set when the checkpoint is closed. */
  counts?: Counts;
}

/** A name before its first change in a checkpoint, and after its last. */
export interface PathRecord {
  before: State;
  after: State;
  /** The yard could not have put `before` there without the admin's word. */
  guarded?: boolean;
  ownership?: Ownership;
}

export interface FileRecord {
  /** Absent when the file was made in this checkpoint, so that there is nothing to keep. */
  before?: Stamp;
  after: Stamp;
  written?: boolean;
  /** It was changed while it had, or may have had, a name that the checkpoint does not list. */
  elsewhere?: boolean;
  /** The blocks that are not kept are lost: its id has passed to another file, or it was given up. */
  gone?: boolean;
}

/** Where a block of a file, as it was before, lies in the checkpoint's data. */
export type Block = [at: number, length: number, crc: number];

/** A change that has been announced and not yet reported done. */
export interface Pending {
  time: number;
  paths: BytePath[];
}

export type Line =
  | ["path", BytePath, PathRecord | null]
  | ["file", FileId, FileRecord | null]
  | ["block", FileId, number, Block]
  | ["pending", Pending | null];

/** A moment, and all that the yard changed between it and the next checkpoint. */
export class Checkpoint {
  readonly paths = new Map<BytePath, PathRecord>();
  readonly files = new Map<FileId, FileRecord>();
  readonly blocks = new Map<FileId, Map<number, Block>>();
  pending: Pending | null = null;

  constructor(readonly header: Header) {}

  apply(line: Line): void {
    if (line[0] === "pending") this.pending = line[1];
    else if (line[0] === "path") put(this.paths, line[1], line[2]);
    else if (line[0] === "file") put(this.files, line[1], line[2]);
    else this.blocks.set(line[1], (this.blocks.get(line[1]) ?? new Map()).set(line[2], line[3]));
  }

  /** The shortest log that leads to this checkpoint. */
  *lines(): Generator<Header | Line> {
    yield this.header;
    for (const [path, record] of this.paths) yield ["path", path, record];
    for (const [id, record] of this.files) yield ["file", id, record];
    for (const [id, blocks] of this.blocks) {
      for (const [index, block] of blocks) yield ["block", id, index, block];
    }
    if (this.pending) yield ["pending", this.pending];
  }

  /** Whether the shares are exactly as they were, down to the times of the files. */
  isEmpty(): boolean {
    for (const { before, after } of this.paths.values()) if (!sameState(before, after)) return false;
    for (const [id, { before, after, written }] of this.files) {
      if (before && (written || !sameStamp(before, after))) return false;
      // An earlier checkpoint may lack these blocks.
      if (before && before.size > WHOLE_BYTES && this.blocks.has(id)) return false;
    }
    return true;
  }

  counts(): Counts {
    const counts = { added: 0, modified: 0, deleted: 0 };
    for (const { before, after } of this.paths.values()) {
      if (sameState(before, after)) {
        if (before.kind === "file" && isAltered(this.files.get(before.id))) counts.modified++;
      } else if (before.kind === "absent") counts.added++;
      else if (after.kind === "absent") counts.deleted++;
      else counts.modified++;
    }
    return counts;
  }
}

export function isAltered(file: FileRecord | undefined): boolean {
  return !!file && (!!file.written || !!file.gone || file.before?.mode !== file.after.mode);
}

function put<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | null): void {
  if (value === null) map.delete(key);
  else map.set(key, value);
}

import type { BytePath } from "../../tree.ts";
import { foldName } from "../names.ts";

/** Reads git's index, after gitformat-index(5). The yard writes it, so nothing in it is taken on trust. */

export const INDEX_LIMIT = 128 * 2 ** 20;

const HEADER_BYTES = 12;
const VERSION_AT = 4;
const COUNT_AT = 8;
const STAT_BYTES = 40;
const FLAG_BYTES = 2;
const EXTENDED = 0x4000;
const NAME_LENGTH = 0xfff;
const ALIGNMENT = 8;
const WORD = 4;
const EXTENSION_HEADER_BYTES = 2 * WORD;
const MORE_FOLLOWS = 0x80;
const PATH_MAX = 4096;

export interface IndexEntry {
  path: BytePath;
  /** Where the entry starts in the file. */
  at: number;
  /** In version 4, whether the path reuses the start of the one before. */
  continues: boolean;
}

export const objectIdOf = (index: Buffer, { at }: IndexEntry, hashBytes: number) =>
  index.toString("hex", at + STAT_BYTES, at + STAT_BYTES + hashBytes);

/** False only if no path starts so. Version 4 does not spell its paths out. */
export function mayList(index: Buffer, pathStart: BytePath): boolean {
  return (
    index.length >= HEADER_BYTES &&
    (index.readUInt32BE(VERSION_AT) === 4 || index.includes(pathStart, 0, "latin1"))
  );
}

/** Visits every entry. Returns where they end, or undefined if the index is malformed. */
export function readIndex(
  index: Buffer,
  hashBytes: number,
  visit: (entry: IndexEntry) => void,
): number | undefined {
  if (index.length < HEADER_BYTES + hashBytes || index.toString("latin1", 0, WORD) !== "DIRC")
    return undefined;
  const version = index.readUInt32BE(VERSION_AT);
  if (version < 2 || version > 4) return undefined;
  const limit = index.length - hashBytes;
  let at = HEADER_BYTES;
  let path = "";
  for (let left = index.readUInt32BE(COUNT_AT); left > 0; left--) {
    const flagsAt = at + STAT_BYTES + hashBytes;
    if (flagsAt + FLAG_BYTES > limit) return undefined;
    const flags = index.readUInt16BE(flagsAt);
    let nameAt = flagsAt + (flags & EXTENDED ? 2 * FLAG_BYTES : FLAG_BYTES);
    let kept = 0;
    if (version === 4) {
      let dropped = -1;
      let byte: number;
      do {
        byte = index[nameAt++] ?? 0;
        dropped = (dropped + 1) * MORE_FOLLOWS + (byte % MORE_FOLLOWS);
      } while (byte & MORE_FOLLOWS);
      kept = path.length - dropped;
    }
    const end = index.indexOf(0, nameAt);
    if (kept < 0 || end < 0 || end >= limit || kept + end - nameAt > PATH_MAX) return undefined;
    path = path.slice(0, kept) + index.toString("latin1", nameAt, end);
    if (Math.min(path.length, NAME_LENGTH) !== (flags & NAME_LENGTH)) return undefined;
    visit({ path, at, continues: kept > 0 });
    at = version === 4 ? end + 1 : at + (Math.floor((end - at) / ALIGNMENT) + 1) * ALIGNMENT;
  }
  return at <= limit ? at : undefined;
}

/** Lets nearly every path through without splitting it. */
const WORTH_A_LOOK = /^\/|(?:^|\/)\.(?:[./]|$)|git|[\x80-\xff]/i;

function leavesWorkingTree(path: BytePath): boolean {
  if (!WORTH_A_LOOK.test(path)) return false;
  return path.startsWith("/") || path.split("/").some((name) => /^\.(?:\.?|git)$/.test(foldName(name)));
}

/** With several threads, git jumps to the offsets that two extensions give, and could find other entries. */
function offsetsAreHonest(index: Buffer, hashBytes: number, end: number, starts: Set<number>): boolean {
  const limit = index.length - hashBytes;
  const endMarkAt = limit - hashBytes - WORD - EXTENSION_HEADER_BYTES;
  if (endMarkAt < 0 || index.toString("latin1", endMarkAt, endMarkAt + WORD) !== "EOIE") return true;
  if (index.readUInt32BE(endMarkAt + EXTENSION_HEADER_BYTES) !== end) return false;
  for (let at = end; at + EXTENSION_HEADER_BYTES <= limit; ) {
    const next = at + EXTENSION_HEADER_BYTES + index.readUInt32BE(at + WORD);
    if (next > limit) return false;
    if (index.toString("latin1", at, at + WORD) === "IEOT") {
      let entries = 0;
      const order = [...starts];
      for (let block = at + EXTENSION_HEADER_BYTES + WORD; block + 2 * WORD <= next; block += 2 * WORD) {
        if (order[entries] !== index.readUInt32BE(block)) return false;
        entries += index.readUInt32BE(block + WORD);
      }
      if (entries !== order.length) return false;
    }
    at = next;
  }
  return true;
}

/**
 * Git checks a path when it enters the index, and not when it reads one. So with a forged entry for
 * `.git/hooks/post-checkout` or `../../.profile`, the user's next `git restore .` writes that file.
 */
export function isSoundIndex(index: Buffer, hashBytes: number): boolean {
  let sound = true;
  const starts = new Set<number>();
  const end = readIndex(index, hashBytes, ({ path, at, continues }) => {
    // Negative, so that no block may start at an entry that depends on the one before.
    starts.add(continues ? -at : at);
    sound &&= !leavesWorkingTree(path);
  });
  return sound && end !== undefined && offsetsAreHonest(index, hashBytes, end, starts);
}

import { Hint } from "../../link/share.ts";
import { EMPTY, encodeListed, encodeNumber, listedBytes } from "../fuse/replies.ts";
import type { Attributes, BytePath } from "../tree.ts";
import type { Folder } from "./nodes.ts";
import type { Exchange, Teller } from "./teller.ts";
import { isPlaceholder, type View } from "./view.ts";

const MAX_SNAPSHOTS = 16;
const MAX_REPLY_BYTES = 128 << 10;
const DOTS = [".", ".."];
const NOT_KEPT = { name: 0, attributes: 0 };

interface Listed {
  name: BytePath;
  offset: number;
}

/**
 * An entry's offset is a hash of its name, as in ext4. A listing can then go on from any offset with no
 * state, and skips nothing while a program removes what it reads.
 */
function offsetOf(name: BytePath): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let at = 0; at < name.length; at++) {
    low = Math.imul(low ^ name.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ name.charCodeAt(at), 0x85ebca6b);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0) + DOTS.length + 1;
}

function firstAfter(entries: Listed[], offset: number): number {
  let [from, to] = [0, entries.length];
  while (from < to) {
    const middle = (from + to) >>> 1;
    if ((entries[middle]?.offset ?? 0) > offset) to = middle;
    else from = middle + 1;
  }
  return from;
}

/** Answers READDIRPLUS, which the kernel sends for a page of entries at a time. */
export class Listings {
  /** The names in the folders that are being listed. */
  private readonly snapshots = new Map<Folder, Listed[]>();

  constructor(
    private readonly view: View,
    private readonly teller: Teller,
  ) {}

  page(exchange: Exchange, folder: Folder, offset: number, size: number): Buffer {
    const path = this.view.nodes.pathOf(folder);
    if (path === undefined) return EMPTY;
    folder.askedAt = performance.now();
    folder.hits = Number.NEGATIVE_INFINITY;
    const fresh = new Map<BytePath, Attributes>();
    const entries = (offset > 0 && this.snapshots.get(folder)) || this.snapshot(path, fresh);
    const own = this.view.attributesOf(folder);
    fresh.set(".", own).set("..", folder.parent ? this.view.attributesOf(folder.parent) : own);

    const records: Buffer[] = [];
    let room = Math.min(size, MAX_REPLY_BYTES);
    let last = offset;
    let index = firstAfter(entries, offset);
    for (let next = entries[index]; next && listedBytes(next.name) <= room; next = entries[++index]) {
      const attributes = fresh.get(next.name) ?? this.view.tree.stat(`${path}/${next.name}`);
      if (!attributes) continue;
      records.push(encodeListed(next.name, next.offset, this.entry(folder, path, next.name, attributes)));
      room -= listedBytes(next.name);
      last = next.offset;
    }
    this.snapshots.delete(folder);
    if (index < entries.length) {
      this.remember(folder, entries);
    } else if (records.length > 0) {
      exchange.hints.push({ kind: Hint.listingEnd, node: folder.id, payload: encodeNumber(last) });
      this.teller.hintAttributes(exchange, folder, own);
    }
    return Buffer.concat(records);
  }

  private entry(folder: Folder, path: BytePath, name: BytePath, attributes: Attributes) {
    const isAskedForAlone =
      DOTS.includes(name) ||
      this.view.isFull ||
      isPlaceholder(attributes) ||
      this.view.volatilityOf(`${path}/${name}`) === "live";
    return isAskedForAlone
      ? { node: 0, attributes, lifetimes: NOT_KEPT }
      : this.teller.entry(folder, name, attributes);
  }

  private snapshot(path: BytePath, fresh: Map<BytePath, Attributes>): Listed[] {
    const entries = DOTS.map((name, index) => ({ name, offset: index + 1 }));
    for (const { name, attributes } of this.view.tree.list(path)) {
      entries.push({ name, offset: offsetOf(name) });
      fresh.set(name, attributes);
    }
    return entries.sort((left, right) => left.offset - right.offset);
  }

  private remember(folder: Folder, entries: Listed[]): void {
    this.snapshots.set(folder, entries);
    const [oldest] = this.snapshots.keys();
    if (oldest && this.snapshots.size > MAX_SNAPSHOTS) this.snapshots.delete(oldest);
  }
}

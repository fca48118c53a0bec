import { join } from "node:path";
import { closeAfter, readStart } from "../guard/contents.ts";
import { isWithin, parentOf } from "../identity.ts";
import {
  type Attributes,
  type BytePath,
  fsError,
  type OpenFile,
  type Owner,
  PERMISSION_BITS,
} from "../tree.ts";
import { Blobs, HELD_BYTES } from "./blobs.ts";
import { LoggedMap, type Update } from "./log.ts";

const HELD_ENTRIES = 10_000;
const INODE_DIGITS = 15;

/** A file, folder, link or socket that exists only in the yard. A link's blob is its target. */
export interface HeldItem extends Owner {
  blob: string;
  /** With the type bits. */
  mode: number;
}

export interface HeldEntry {
  /** Absent when the yard has deleted what the host has. */
  item?: HeldItem;
  /** The fingerprint of what the host had when the yard first changed this path. */
  base: string;
  /** When the command that last changed it began, in milliseconds since 1970. */
  commandTime?: number;
}

/** The inode number is the blob's random name: it can outlive the blob, whose own would be used again. */
function overlay(attributes: Attributes, { blob, mode, uid, gid }: HeldItem): Attributes {
  const ino = BigInt(`0x${blob.replaceAll("-", "").slice(-INODE_DIGITS)}`);
  return { ...attributes, ino, mode: BigInt(mode), uid: BigInt(uid), gid: BigInt(gid) };
}

/** The held changes, by path, kept outside the shares. */
export class HeldStore {
  /** Called after each change. */
  onChange: () => void = () => {};
  /** When the current command began, or the last one ended. */
  commandTime = Date.now();

  private readonly log: LoggedMap<HeldEntry>;
  private readonly blobs: Blobs;
  private readonly children = new Map<BytePath, Set<BytePath>>();
  private readonly places = new Map<HeldItem, BytePath>();

  constructor(folder: string) {
    this.log = new LoggedMap(join(folder, "changes.jsonl"));
    const wanted = [...this.entries.values()].flatMap(({ item }) => item?.blob ?? []);
    this.blobs = new Blobs(join(folder, "data"), new Set(wanted));
    for (const [path, entry] of this.entries) {
      // After a power cut the log can name a blob that never reached the disk.
      if (entry.item && !this.blobs.has(entry.item.blob)) this.log.update([[path, null]]);
      else this.index(path, entry);
    }
  }

  get entries(): ReadonlyMap<BytePath, HeldEntry> {
    return this.log.current;
  }

  get(path: BytePath): HeldEntry | undefined {
    return this.entries.get(path);
  }

  childrenOf(folder: BytePath): ReadonlySet<BytePath> | undefined {
    return this.children.get(folder);
  }

  /** Parents come before their children. */
  pathsWithin(folder: BytePath): BytePath[] {
    return [...this.entries.keys()].filter((path) => isWithin(path, folder)).sort();
  }

  /** Makes an item, lets `fill` write it, and only then puts it at the path. */
  add(path: BytePath, base: string, mode: number, owner: Owner, fill?: (file: OpenFile) => void): HeldItem {
    if (!this.get(path) && this.entries.size >= HELD_ENTRIES) throw fsError("ENOSPC", path);
    const item = { blob: this.blobs.create(), mode, uid: owner.uid, gid: owner.gid };
    try {
      if (fill) closeAfter(this.open(item), fill);
      this.update([[path, { item, base }]]);
    } catch (error) {
      this.blobs.release(item.blob);
      throw error;
    }
    return item;
  }

  /** All or nothing. An item that is left without a path is deleted. */
  update(updates: Update<HeldEntry>[]): void {
    const { commandTime } = this;
    const group = updates.map(
      ([path, entry]): Update<HeldEntry> => [path, entry && { ...entry, commandTime }],
    );
    const before = group.flatMap(([path]) => this.get(path)?.item ?? []);
    this.log.update(group);
    for (const item of before) this.places.delete(item);
    for (const [path, entry] of group) this.index(path, entry);
    for (const item of before) if (!this.places.has(item)) this.blobs.release(item.blob);
    this.onChange();
  }

  attributes(item: HeldItem): Attributes {
    return overlay(this.blobs.attributes(item.blob), item);
  }

  bytes(item: HeldItem): Buffer {
    return closeAfter(this.open(item), (file) => readStart(file, HELD_BYTES));
  }

  open(item: HeldItem): OpenFile {
    const file = this.blobs.open(item.blob);
    return {
      ...file,
      attributes: () => overlay(file.attributes(), item),
      write: (bytes, position) => {
        file.write(bytes, position);
        const path = this.places.get(item);
        const entry = path && this.get(path);
        if (entry && entry.commandTime !== this.commandTime) this.update([[path, entry]]);
        this.onChange();
      },
      change: (changes) => {
        file.change(changes);
        const { uid = item.uid, gid = item.gid, mode = item.mode } = changes;
        Object.assign(item, { uid, gid, mode: (item.mode & ~PERMISSION_BITS) | (mode & PERMISSION_BITS) });
        const path = this.places.get(item);
        if (path) this.update([[path, this.get(path) ?? null]]);
      },
    };
  }

  close(): void {
    this.log.close();
  }

  private index(path: BytePath, entry: HeldEntry | null): void {
    const parent = parentOf(path);
    const siblings = this.children.get(parent) ?? new Set();
    if (entry) siblings.add(path);
    else siblings.delete(path);
    if (siblings.size > 0) this.children.set(parent, siblings);
    else this.children.delete(parent);
    if (entry?.item) this.places.set(entry.item, path);
  }
}

import { closeAfter, forEachChunk, kindOf, ownerOf } from "../guard/contents.ts";
import type { Gate } from "../guard/gate.ts";
import type { OpenFiles } from "../guard/open-files.ts";
import type { Parts } from "../guard/parts.ts";
import { parentOf } from "../identity.ts";
import { type BytePath, fsError, type OpenFile, type Owner } from "../tree.ts";
import { HELD_BYTES } from "./blobs.ts";
import { ABSENT, type Fingerprint, fingerprintIn } from "./fingerprint.ts";
import type { Update } from "./log.ts";
import type { HeldEntry, HeldItem } from "./store.ts";

/** Carries out the yard's operations in the held changes, for paths that may not reach the host. */
export class Holding {
  constructor(
    private readonly parts: Parts,
    private readonly gate: Gate,
    private readonly files: OpenFiles,
  ) {}

  /** @param mode With the type bits. */
  add(path: BytePath, mode: number, owner: Owner, fill?: (file: OpenFile) => void): HeldItem {
    const { inner, policy, store, view } = this.parts;
    if (view.stat(path)) throw fsError("EEXIST", path);
    if (kindOf(view.existing(parentOf(path))) !== "folder") throw fsError("ENOTDIR", path);
    const kind = kindOf({ mode });
    // An empty file keeps the host's git out. The index itself waits here until it has been checked.
    const locksHost =
      policy.at(path, kind).hold === "git-index-lock" && this.parts.host.is("folder", parentOf(path));
    if (locksHost) inner.create(path, mode, owner).close();
    try {
      return this.noticed(path, store.add(path, this.baseOf(path), mode, owner, fill));
    } catch (error) {
      if (locksHost) inner.unlink(path);
      throw error;
    }
  }

  /** The yard's own copy of what is at this path, made now if there is none. */
  itemAt(path: BytePath): HeldItem {
    const item = this.parts.store.get(path)?.item ?? this.copy(path, path);
    this.files.reopen(path);
    return item;
  }

  /** Takes something out of the yard's sight, and off the host if that is harmless. */
  remove(path: BytePath): void {
    const { update, finish } = this.removal(path);
    if (update[1] || this.parts.store.get(path)) this.parts.store.update([update]);
    finish();
  }

  /** @param arrived Runs before the old name leaves the host, where it may be a lock. */
  move(from: BytePath, to: BytePath, arrived: () => void): void {
    const { store } = this.parts;
    const { update, finish } = this.removal(from);
    this.files.whileDeleting(to, () => {
      const item = store.get(from)?.item ?? this.copy(from, to);
      store.update([[to, { item, base: this.baseOf(to) }], update]);
      this.noticed(to, item);
    });
    this.files.reopen(from);
    this.files.moved(from, to);
    try {
      arrived();
    } finally {
      finish();
    }
  }

  private removal(path: BytePath): { update: Update<HeldEntry>; finish(): void } {
    const { inner, hostView, host } = this.parts;
    const onHost = hostView.look(path)?.attributes;
    if (!onHost) return { update: [path, null], finish() {} };
    if (kindOf(onHost) === "folder" && host.entries(path).length === 0) {
      return { update: [path, null], finish: () => inner.removeFolder(path) };
    }
    if (kindOf(onHost) !== "folder" && this.gate.mayDelete(path, onHost)) {
      return { update: [path, null], finish: () => inner.unlink(path) };
    }
    return { update: [path, { base: this.baseOf(path) }], finish() {} };
  }

  private copy(from: BytePath, to: BytePath): HeldItem {
    const { inner, store, view, hostView } = this.parts;
    const seen = view.fromHost(from);
    if (!seen) throw fsError("ENOENT", from);
    const { attributes } = seen;
    if (attributes.size > HELD_BYTES) throw fsError("ENOSPC", to);
    return store.add(to, this.baseOf(to), Number(attributes.mode), ownerOf(attributes), (copy) => {
      if (kindOf(attributes) === "link") copy.write(Buffer.from(inner.readLink(from), "latin1"), 0);
      if (kindOf(attributes) === "file") {
        closeAfter(hostView.open(from, seen), (file) => forEachChunk(file, copy.write));
      }
      copy.change({ atimeNs: attributes.atimeNs, mtimeNs: attributes.mtimeNs });
    });
  }

  private baseOf(path: BytePath): Fingerprint {
    const { inner, policy, store } = this.parts;
    // An index is large, is written often, and is never accepted by hand.
    if (policy.at(path, "file").hold?.startsWith("git-index")) return ABSENT;
    return store.get(path)?.base ?? fingerprintIn(inner, path);
  }

  /** The checkout that follows a `.git` file must already be under the rules for a working tree. */
  private noticed(path: BytePath, item: HeldItem): HeldItem {
    const { policy, marker } = this.parts;
    if (policy.at(path, kindOf(item)).hold === "git-file") marker.addWorkingTree(parentOf(path));
    return item;
  }
}

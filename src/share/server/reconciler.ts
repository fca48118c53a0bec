import { isFolder } from "../identity.ts";
import type { Attributes, BytePath } from "../tree.ts";
import { Folder, type Link, type Node } from "./nodes.ts";
import type { Orders } from "./orders.ts";
import { type Change, writeScript } from "./replay.ts";
import { isPlaceholder, type View } from "./view.ts";

/** A reply this recent may not have been applied by the guest's kernel yet. */
const REPLY_UNDER_WAY_MS = 1000;

export const changedSince = ({ ctimeNs }: Attributes, milliseconds: number) =>
  Number(ctimeNs / 1_000_000n) >= milliseconds;

/** Brings the nodes, the guest's caches and its watchers into line with a change that the host made. */
export class Reconciler {
  /** Folders whose watch may not be on what now has their name. */
  readonly lost = new Set<Folder>();

  constructor(
    private readonly view: View,
    private readonly orders: Orders,
  ) {}

  created(at: Link): void {
    const attributes = this.stat(at);
    const known = at.folder.children.get(at.name);
    if (known && !(attributes && known.is(attributes))) this.removed(at, known instanceof Folder);
    else this.nameChanged(at);
    if (!attributes || isPlaceholder(attributes)) return;
    const same = this.view.nodes.sameFile(attributes);
    if (same) this.invalidate(at.folder, "contents", same);
    this.replay({ kind: "create", isFolder: isFolder(attributes), at });
  }

  removed(at: Link, wasFolder: boolean): void {
    this.nameChanged(at);
    if (this.stillStands(at)) return;
    this.replay({ kind: "remove", isFolder: wasFolder, at });
    const node = this.view.nodes.detach(at.folder, at.name);
    if (node?.parent) this.invalidate(at.folder, "attributes", node);
  }

  renamed(at: Link, to: Link, wasFolder: boolean): void {
    const node = at.folder.children.get(at.name);
    const sourceStands = this.stillStands(at);
    const targetStands = this.stillStands(to);
    const rename = { kind: "rename", isFolder: wasFolder, at, to } as const;
    const script = sourceStands ? undefined : writeScript(this.view, rename);
    if (script?.replay.kind !== "rename" || script.replay.at.share !== script.replay.to.share) {
      this.removed(at, wasFolder);
      this.arrived(to);
      return;
    }
    // The guest has looked at the new name since, and what it found there was not replaced.
    if (targetStands && script.to) script.to.was = "absent";
    this.orders.replay(script);
    this.view.closeWritersOf(node);
    if (targetStands) this.view.nodes.detach(at.folder, at.name);
    else this.view.nodes.move(at, to);
    this.nameChanged(at);
    this.nameChanged(to);
    if (node) this.invalidate(at.folder, "attributes", node);
  }

  /** Moved in from somewhere unwatched, with its contents. */
  arrived(at: Link): void {
    this.created(at);
    const attributes = this.stat(at);
    if (attributes && !isFolder(attributes)) this.replay({ kind: "write", isFolder: false, at });
  }

  changed(at: Link, kind: "write" | "touch" | "close"): void {
    const attributes = this.stat(at);
    const node = at.folder.children.get(at.name) ?? (attributes && this.view.nodes.sameFile(attributes));
    if (node) {
      // Waits for the folder's lock, and so for any lookup under way, which would bring the old attributes.
      if (this.wasJustAsked(at.folder)) this.orders.invalidate(["name", at.folder.id, at.name], true);
      this.invalidate(at.folder, kind === "touch" ? "attributes" : "contents", node);
    }
    // What is in a file can decide whether the yard may see it.
    if (!node !== !attributes && kind !== "touch") this.orders.invalidate(["name", at.folder.id, at.name]);
    if (!attributes || isPlaceholder(attributes)) return;
    // Writes through a memory map raise no event but the close.
    if (kind === "close" && (!node || node.hasSameContents(attributes))) return;
    this.replay({ kind: kind === "touch" ? kind : "write", isFolder: isFolder(attributes), at });
  }

  /** For a name that the guest has just changed itself, in case the host did too at that moment. */
  verify(at: Link): void {
    const node = at.folder.children.get(at.name);
    const attributes = this.stat(at);
    if (!attributes) {
      if (node) this.removed(at, node instanceof Folder);
    } else if (!node?.fits(attributes)) {
      this.arrived(at);
    } else if (node instanceof Folder && !node.is(attributes)) {
      this.lost.add(node);
    } else if (node.isFile && !node.hasSameContents(attributes)) {
      this.changed(at, "write");
    }
  }

  /** For a folder that the guest has cached. With no watch left for it, the guest must forget what it has. */
  watchAgain(folder: Folder): void {
    this.view.watch(folder);
    if (folder.watch !== undefined || this.view.nodes.pathOf(folder) === undefined) return;
    this.orders.invalidate(["contents", folder.id]);
    for (const [name, node] of folder.children) {
      this.orders.invalidate(["name", folder.id, name]);
      this.orders.invalidate(["attributes", node.id]);
    }
    // Only the kernel knows which names it takes to be absent.
    this.orders.shrink();
  }

  /** Compares a folder with the disk, when its events from `since` (in milliseconds) on may have been missed. */
  rescan(folder: Folder, since: number): void {
    const path = this.view.nodes.pathOf(folder);
    if (path === undefined) return;
    const gone = new Map(folder.children);
    const entries = this.view.entriesOf(path);
    // Looked at after the listing, so that it covers every name in that.
    const own = folder.parent && this.stat({ folder: folder.parent, name: folder.name });
    const mayHaveNewNames = !own || since === Number.POSITIVE_INFINITY || changedSince(own, since);
    for (const { name, attributes } of entries) {
      const at = { folder, name };
      const node = gone.get(name);
      const isRecent = changedSince(attributes, since);
      gone.delete(name);
      if (node instanceof Folder && node.fits(attributes)) {
        if (!node.is(attributes)) this.lost.add(node);
      } else if (node?.fits(attributes)) {
        if (isRecent || !node.isUnchanged(attributes)) this.changed(at, "write");
      } else if (node || isRecent) {
        this.arrived(at);
      } else if (mayHaveNewNames) {
        // The kernel may remember that this name was absent.
        this.orders.invalidate(["name", folder.id, name]);
      }
    }
    for (const [name, node] of gone) this.removed({ folder, name }, node instanceof Folder);
    this.invalidate(folder, "contents", folder);
  }

  /** For a change that only a layer knows of, at a path or anywhere under it. */
  refresh(path: BytePath): void {
    const split = this.view.split(path);
    let top: Node | undefined = split && this.view.nodes.shares[split.share];
    for (const name of split?.below.split("/").slice(1) ?? []) {
      if (!(top instanceof Folder)) return;
      const at: Link = { folder: top, name };
      if (!(top.children.get(name) instanceof Folder)) this.nameChanged(at);
      if (this.view.pathIn(top, name) === path) this.verify(at);
      top = at.folder.children.get(name);
    }
    for (const node of top ? this.view.nodes.below(top) : []) {
      if (!this.view.files.isUnlinked(node)) this.view.files.close(node);
      if (node instanceof Folder) this.rescan(node, Number.POSITIVE_INFINITY);
      else this.orders.invalidate(["contents", node.id]);
    }
  }

  /** Whether the node under that name is the file that is there now, as when a layer holds its own. */
  private stillStands(at: Link): boolean {
    const node = at.folder.children.get(at.name);
    const attributes = node && this.stat(at);
    if (!attributes || !(node.is(attributes) || isPlaceholder(attributes))) return false;
    this.invalidate(at.folder, "contents", node);
    return true;
  }

  private nameChanged({ folder, name }: Link): void {
    this.orders.invalidate(["name", folder.id, name], this.wasJustAsked(folder));
    this.invalidate(folder, "contents", folder);
  }

  private invalidate(folder: Folder, what: "attributes" | "contents", node: Node): void {
    this.orders.invalidate([what, node.id], this.wasJustAsked(folder));
  }

  private wasJustAsked(folder: Folder): boolean {
    return performance.now() - folder.askedAt < REPLY_UNDER_WAY_MS;
  }

  private replay(change: Change): void {
    const script = writeScript(this.view, change);
    if (script) this.orders.replay(script);
  }

  private stat({ folder, name }: Link): Attributes | undefined {
    try {
      return this.view.tree.stat(this.view.pathIn(folder, name));
    } catch {
      // What cannot be reached is, to the guest, not there.
      return undefined;
    }
  }
}

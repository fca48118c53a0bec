import { ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { PLACEHOLDER_UID } from "../../link/share.ts";
import type { Watcher } from "../disk/watcher.ts";
import { isWithin } from "../identity.ts";
import { type Attributes, type BytePath, type Entry, fsError, type OpenFile, type Tree } from "../tree.ts";
import { Folder, type Node, Nodes } from "./nodes.ts";
import { copyForWriting, OpenFiles } from "./open-files.ts";
import { type Volatility, volatilityOf } from "./volatility.ts";

export const isPlaceholder = (attributes: Attributes) => Number(attributes.uid) === PLACEHOLDER_UID;

export interface ViewOptions {
  tree: Tree;
  shares: BytePath[];
  watcher: Watcher;
  /** The most names that the guest may know at once. */
  maxNodes: number;
  /** Makes a file with no name, outside the shares. */
  makeScratch(): OpenFile;
  /** Takes a failure that no request can be given. */
  report(error: unknown): void;
}

/** Ties the guest's nodes to the tree: finds a node's file, and makes sure that it is still the same one. */
export class View {
  readonly tree: Tree;
  readonly nodes: Nodes;
  readonly files: OpenFiles;
  readonly watched = new Map<number, Folder>();

  constructor(readonly options: ViewOptions) {
    this.tree = options.tree;
    this.files = new OpenFiles(options.report);
    this.nodes = new Nodes(options.shares, {
      removed: (node) => this.letGo(node),
      forgotten: (node) => this.files.close(node),
    });
    for (const share of this.nodes.shares) {
      this.watch(share);
      const attributes = this.tree.stat(share.name);
      if (attributes) this.nodes.record(share, attributes);
    }
  }

  get isFull(): boolean {
    return this.nodes.size >= this.options.maxNodes;
  }

  /** ESTALE makes the kernel walk the path again, and so find what is there now. */
  pathOf(node: Node): BytePath {
    const path = this.nodes.pathOf(node);
    if (path === undefined) throw fsError("ESTALE");
    return path;
  }

  pathIn(folder: Folder, name: BytePath): BytePath {
    return `${this.pathOf(folder)}/${name}`;
  }

  /** The share that holds a path, and the path from its root: empty, or with a slash first. */
  split(path: BytePath): { share: number; below: BytePath } | undefined {
    for (const [share, { name: root }] of this.nodes.shares.entries()) {
      if (isWithin(path, root)) return { share, below: path.slice(root.length) };
    }
    return undefined;
  }

  volatilityOf(path: BytePath): Volatility {
    return volatilityOf(this.split(path)?.below ?? "");
  }

  /** A name of the node's that still leads to its file. */
  find(node: Node): { path: BytePath; attributes: Attributes } | undefined {
    for (const { folder, name } of node.links) {
      const above = folder === this.nodes.root ? undefined : this.nodes.pathOf(folder);
      if (above === undefined && folder !== this.nodes.root) continue;
      const path = above === undefined ? name : `${above}/${name}`;
      const attributes = this.tree.stat(path);
      if (attributes && node.fits(attributes)) return { path, attributes };
    }
    return undefined;
  }

  /** What cannot be reached is, to the guest, not there. */
  entriesOf(path: BytePath): Entry[] {
    try {
      return this.tree.list(path);
    } catch {
      return [];
    }
  }

  locate(node: Node): { path: BytePath; attributes: Attributes } {
    const found = this.find(node);
    if (!found) throw fsError("ESTALE");
    return found;
  }

  /** Also for a node whose file is gone, which a program may still have open. */
  attributesOf(node: Node): Attributes {
    const attributes = this.find(node)?.attributes;
    if (attributes) return attributes;
    const file = this.files.peek(node)?.file;
    return file ? this.attributesThrough(node, file) : lastKnown(node);
  }

  attributesThrough(node: Node, file: OpenFile): Attributes {
    const attributes = file.attributes();
    if (node.parent) return attributes;
    const { dev, ino, birthtimeNs } = lastKnown(node);
    return { ...attributes, dev, ino, birthtimeNs, nlink: 0n };
  }

  /** Gives a name that was just seen in the tree its node. The caller must hand that to the kernel. */
  enter(folder: Folder, name: BytePath, seen: Attributes): { node: Node; attributes: Attributes } {
    const known = folder.children.get(name);
    if (known?.fits(seen)) return { node: known, attributes: seen };
    if (this.isFull) throw fsError("ENFILE");
    const same = this.nodes.sameFile(seen);
    const node = same ?? this.nodes.make(Number(seen.mode));
    this.nodes.attach(node, folder, name);
    if (!same) this.nodes.record(node, seen);
    if (!(node instanceof Folder) || isPlaceholder(seen)) return { node, attributes: seen };
    this.watch(node);
    // A change between the first look and the watch would never be reported.
    return { node, attributes: this.find(node)?.attributes ?? seen };
  }

  reader(node: Node): OpenFile {
    const file = this.files.use(node)?.file;
    if (!file) return this.files.keep(node, this.openToRead(node, this.locate(node).path), false);
    // Since it was opened, the host may have made it a file that the yard must not see.
    if (!this.files.isUnlinked(node) && file.attributes().nlink > 0n) this.locate(node);
    return file;
  }

  openToRead(node: Node, path: BytePath): OpenFile {
    const file = this.tree.open(path, "read");
    if (node.is(file.attributes())) return file;
    file.close();
    throw fsError("ESTALE");
  }

  /** A layer may answer with a copy, so the caller records the file's attributes afterwards. */
  writer(node: Node): OpenFile {
    const handle = this.files.use(node);
    if (handle?.writable) return handle.file;
    if (handle && this.files.isUnlinked(node)) {
      return this.files.keep(node, copyForWriting(handle.file, this.options.makeScratch), true);
    }
    const file = this.files.keep(node, this.tree.open(this.locate(node).path, "write"), true);
    this.nodes.record(node, file.attributes());
    return file;
  }

  /** The layers judge a write by the name that it was opened under, so no writer outlives its name. */
  closeWritersOf(node: Node | undefined): void {
    if (node instanceof Folder) this.files.closeWriters();
    else if (node && this.files.peek(node)?.writable && !this.files.isUnlinked(node)) this.files.close(node);
  }

  watch(folder: Folder): void {
    this.unwatch(folder);
    const path = this.nodes.pathOf(folder);
    folder.watch = path === undefined ? undefined : this.options.watcher.add(path);
    if (folder.watch !== undefined) this.watched.set(folder.watch, folder);
  }

  unwatch(folder: Folder): void {
    if (folder.watch === undefined) return;
    this.options.watcher.remove(folder.watch);
    this.watched.delete(folder.watch);
    folder.watch = undefined;
  }

  /** The host may have moved it out of the shares, where it must be neither watched nor written. */
  private letGo(top: Node): void {
    for (const node of this.nodes.below(top)) {
      if (node instanceof Folder) this.unwatch(node);
      else if (!this.files.isUnlinked(node) && this.isOpenElsewhere(node)) this.files.close(node);
    }
  }

  private isOpenElsewhere(node: Node): boolean {
    const handle = this.files.peek(node);
    try {
      return handle !== undefined && (handle.writable || handle.file.attributes().nlink > 0n);
    } catch {
      // A file that cannot even be described is of no more use.
      return true;
    }
  }
}

export function lastKnown(node: Node): Attributes {
  return {
    dev: node.identity >> 64n,
    ino: BigInt.asUintN(64, node.identity),
    mode: BigInt(node.mode),
    nlink: 0n,
    uid: BigInt(ENGINE_UID),
    gid: BigInt(ENGINE_GID),
    size: BigInt(node.size),
    blocks: 0n,
    atimeNs: node.mtimeNs,
    mtimeNs: node.mtimeNs,
    ctimeNs: BigInt(node.ctime),
    birthtimeNs: BigInt(node.birth),
  };
}

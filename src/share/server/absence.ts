import { idOf, isFolder } from "../identity.ts";
import type { Attributes, Entry } from "../tree.ts";
import { CLOCK_TICK_MS } from "./host-changes.ts";
import type { Folder, Link } from "./nodes.ts";
import { changedSince, type Reconciler } from "./reconciler.ts";
import type { View } from "./view.ts";

/** What the watched folders held at one moment, by node, parents first. */
export interface Listings {
  takenAt: number;
  folders: Map<number, Entry[]>;
}

type Seen = Link & { attributes: Attributes };

function list(view: View, folder: Folder): Entry[] {
  const path = view.nodes.pathOf(folder);
  return path === undefined ? [] : view.entriesOf(path);
}

export function takeListings(view: View): Listings {
  const takenAt = Date.now();
  const nodes = view.nodes.shares.flatMap((share) => [...view.nodes.below(share)]);
  const watched = new Set<unknown>(view.watched.values());
  const folders = nodes.filter((node): node is Folder => watched.has(node));
  return { takenAt, folders: new Map(folders.map((folder) => [folder.id, list(view, folder)])) };
}

/** Finds what the host did while no file server watched, and has the guest told of each change as its kind. */
export class Absence {
  private readonly gone = new Set<Seen>();
  private readonly goneById = new Map<string, Seen>();
  private readonly come = new Set<Seen>();

  constructor(
    private readonly view: View,
    private readonly reconciler: Reconciler,
    private readonly listings: Listings,
  ) {}

  /** Also watches the folders again. */
  catchUp(): void {
    const { view, reconciler } = this;
    const waiting = new Map([...this.listings.folders].map(([id, was]) => [view.nodes.folder(id), was]));
    // A folder that was moved can be compared only once its move has been found.
    do {
      for (const [folder, was] of waiting) if (this.compare(folder, was)) waiting.delete(folder);
    } while (this.pairMoves());

    for (const [folder, was] of [...waiting].reverse()) {
      for (const { name, attributes } of was) reconciler.removed({ folder, name }, isFolder(attributes));
    }
    const replaced = new Set([...this.come].map(keyOf));
    for (const old of this.gone) {
      if (!replaced.has(keyOf(old))) reconciler.removed(linkOf(old), isFolder(old.attributes));
    }
    for (const fresh of this.come) reconciler.arrived(linkOf(fresh));
  }

  /** Gives false if no folder has that path now. */
  private compare(folder: Folder, was: Entry[]): boolean {
    const found = this.find(folder);
    if (!found) return false;
    this.view.nodes.record(folder, found);
    this.reconciler.watchAgain(folder);
    const before = new Map(was.map(({ name, attributes }) => [name, attributes]));
    for (const { name, attributes } of list(this.view, folder)) {
      const old = before.get(name);
      // A folder keeps its node for as long as its name is a folder.
      if (old && ((isFolder(old) && isFolder(attributes)) || idOf(old) === idOf(attributes))) {
        before.delete(name);
        if (!isFolder(old)) this.compareFile({ folder, name }, old, attributes);
        else if (old.mode !== attributes.mode) this.reconciler.changed({ folder, name }, "touch");
      } else {
        this.come.add({ folder, name, attributes });
      }
    }
    for (const [name, attributes] of before) {
      const seen = { folder, name, attributes };
      this.gone.add(seen);
      this.goneById.set(idOf(attributes), seen);
    }
    return true;
  }

  private compareFile(at: Link, old: Attributes, now: Attributes): void {
    // A second write within one tick of the clock leaves the times as they were.
    const mayHide = changedSince(old, this.listings.takenAt - CLOCK_TICK_MS);
    if (mayHide || !hasSameContents(old, now) || old.ctimeNs !== now.ctimeNs)
      this.reconciler.changed(at, "write");
  }

  private pairMoves(): boolean {
    const count = this.come.size;
    for (const to of this.come) {
      const from = this.goneById.get(idOf(to.attributes));
      if (!from || !this.gone.delete(from)) continue;
      this.come.delete(to);
      this.reconciler.renamed(linkOf(from), linkOf(to), isFolder(to.attributes));
      if (!isFolder(to.attributes) && !hasSameContents(from.attributes, to.attributes))
        this.reconciler.changed(linkOf(to), "write");
    }
    return this.come.size < count;
  }

  private find(folder: Folder): Attributes | undefined {
    try {
      return this.view.find(folder)?.attributes;
    } catch {
      return undefined;
    }
  }
}

const keyOf = ({ folder, name }: Link) => `${folder.id}/${name}`;
const linkOf = ({ folder, name }: Link): Link => ({ folder, name });
const hasSameContents = (old: Attributes, now: Attributes) =>
  old.size === now.size && old.mtimeNs === now.mtimeNs;

import { isFolder } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import type { Folder } from "./nodes.ts";
import { isPlaceholder, type View } from "./view.ts";

/** Lookups that are this close together are taken for one program going through a tree. */
const STREAK_MS = 1000;
const LOOKUPS_BEFORE_STREAK = 32;
const FOLDERS_AHEAD = 48;
const MAX_REMEMBERED = 100_000;

/**
 * Git looks at each file of its index by name, where one listing would tell the kernel of a whole folder.
 * This finds the folders that such a program will come to next.
 */
export class LookAhead {
  private lookups = 0;
  private lastAt = Number.NEGATIVE_INFINITY;
  private readonly given = new Set<BytePath>();
  private readonly subfolders = new Map<BytePath, BytePath[]>();

  constructor(private readonly view: View) {}

  get isInStreak(): boolean {
    return this.lookups >= LOOKUPS_BEFORE_STREAK;
  }

  /** A file that the guest did not know was looked up in this folder. Gives no folder twice in a streak. */
  after(folder: Folder): BytePath[] {
    const now = performance.now();
    if (now - this.lastAt > STREAK_MS || this.given.size > MAX_REMEMBERED) {
      this.lookups = 0;
      this.given.clear();
      this.subfolders.clear();
    }
    this.lastAt = now;
    const path = this.view.pathOf(folder);
    this.lookups++;
    if (!this.isInStreak || this.given.has(path)) return [];
    this.given.add(path);
    const next: BytePath[] = [];
    for (const each of this.following(folder)) {
      if (this.given.has(each) || next.length === FOLDERS_AHEAD) break;
      this.given.add(each);
      next.push(each);
    }
    return next;
  }

  private *following(folder: Folder): Generator<BytePath> {
    yield* this.below(this.view.pathOf(folder));
    for (let at = folder; at.parent && at.parent !== this.view.nodes.root; at = at.parent) {
      const above = this.view.pathOf(at.parent);
      if (!this.given.has(above)) yield above;
      yield* this.below(above, at.name);
    }
  }

  /** Depth first and by name, which is the order of the index. */
  private *below(path: BytePath, after = ""): Generator<BytePath> {
    for (const name of this.subfoldersOf(path)) {
      if (name <= after) continue;
      yield `${path}/${name}`;
      yield* this.below(`${path}/${name}`);
    }
  }

  private subfoldersOf(path: BytePath): BytePath[] {
    const names =
      this.subfolders.get(path) ??
      this.view
        .entriesOf(path)
        .filter(
          ({ name, attributes }) => isFolder(attributes) && !isPlaceholder(attributes) && name !== ".git",
        )
        .map(({ name }) => name)
        .sort();
    this.subfolders.set(path, names);
    return names;
  }
}

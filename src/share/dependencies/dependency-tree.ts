import { nameOf } from "../guard/names.ts";
import { isFolder, isWithin, parentOf } from "../identity.ts";
import { type AttributeChanges, type BytePath, type Entry, fsError, type Owner, type Tree } from "../tree.ts";
import type { Placeholders } from "./placeholders.ts";
import type { DependencyRule } from "./rule.ts";

const INDEX_LOCK = /\/\.git\/(?:.+\/)?index\.lock$/;

/**
 * Hides the host's dependency folders, and shows each of the yard's as an empty placeholder, which the guest
 * mounts a folder of its own disk on. One that git tracks is source code, and is shared like any other.
 */
export class DependencyTree implements Tree {
  /** While git in the yard holds one of these, what it checks out is not yet in the index. */
  private readonly indexLocks = new Set<BytePath>();
  private readonly checkedOut = new Set<BytePath>();

  constructor(
    private readonly below: Tree,
    public rule: DependencyRule,
    private readonly placeholders: Placeholders,
    private readonly isTracked: (folder: BytePath) => boolean,
  ) {}

  /** A git that was killed leaves its lock, which the host may then delete. */
  forgetLocks(): void {
    for (const lock of this.indexLocks) if (!this.below.stat(lock)) this.unlocked(lock);
  }

  stat(path: BytePath) {
    const placeholder = this.placeholders.attributes(path);
    if (placeholder) return isFolder(this.below.stat(parentOf(path))) ? placeholder : undefined;
    if (this.placeholders.has(parentOf(path))) return undefined;
    const found = this.below.stat(path);
    return isFolder(found) && this.isDependencies(path) ? undefined : found;
  }

  list(folder: BytePath): Entry[] {
    if (this.placeholders.has(folder)) return [];
    const own = this.placeholders.all().flatMap(([path]) => {
      const attributes = parentOf(path) === folder && this.placeholders.attributes(path);
      return attributes ? { name: nameOf(path), attributes } : [];
    });
    const shared = this.below.list(folder).filter(({ name, attributes }) => {
      if (own.some((entry) => entry.name === name)) return false;
      return !isFolder(attributes) || !this.isDependencies(`${folder}/${name}`);
    });
    return [...shared, ...own];
  }

  readLink(path: BytePath) {
    return this.below.readLink(this.shared(path));
  }

  open(path: BytePath, access: "read" | "write") {
    return this.below.open(this.shared(path), access);
  }

  create(path: BytePath, mode: number, owner: Owner) {
    const file = this.below.create(this.shared(path), mode, owner);
    if (INDEX_LOCK.test(path)) this.indexLocks.add(path);
    return file;
  }

  makeFolder(path: BytePath, mode: number, owner: Owner): void {
    if (this.placeholders.has(path)) throw fsError("EEXIST", path);
    if (!this.isDependencies(this.shared(path))) {
      this.below.makeFolder(path, mode, owner);
      return;
    }
    const onHost = this.below.stat(path);
    if (onHost && !isFolder(onHost)) throw fsError("EEXIST", path);
    if (!isFolder(this.below.stat(parentOf(path)))) throw fsError("ENOENT", path);
    if (this.indexLocks.size > 0 && !onHost) {
      this.below.makeFolder(path, mode, owner);
      this.checkedOut.add(path);
    } else this.placeholders.add(path);
  }

  makeLink(path: BytePath, target: BytePath, owner: Owner): void {
    this.below.makeLink(this.shared(path), target, owner);
  }

  makeSpecial(path: BytePath, mode: number, owner: Owner): void {
    this.below.makeSpecial(this.shared(path), mode, owner);
  }

  hardLink(existing: BytePath, path: BytePath): void {
    this.below.hardLink(this.shared(existing), this.shared(path));
  }

  rename(from: BytePath, to: BytePath, replace: boolean): void {
    // The two are on different disks. `mv` then copies, and so do most programs.
    if (this.placeholders.has(from) || this.placeholders.has(to)) throw fsError("EXDEV", from);
    if (this.isDependencies(to) && isFolder(this.below.stat(from))) throw fsError("EXDEV", from);
    if (this.placeholders.anyWithin(to) && this.below.stat(to)) throw fsError("ENOTEMPTY", to);
    this.below.rename(this.shared(from), this.shared(to), replace);
    if (from !== to) this.placeholders.keepOnly((path) => !isWithin(path, to));
    this.placeholders.move(from, to);
    this.unlocked(from);
  }

  unlink(path: BytePath): void {
    this.below.unlink(this.shared(path));
    this.unlocked(path);
  }

  removeFolder(path: BytePath): void {
    if (this.placeholders.has(path)) this.placeholders.keepOnly((other) => other !== path);
    else if (this.placeholders.anyWithin(path)) throw fsError("ENOTEMPTY", path);
    else if (this.stat(path)) this.below.removeFolder(path);
    else throw fsError("ENOENT", path);
  }

  change(path: BytePath, changes: AttributeChanges): void {
    this.below.change(this.shared(path), changes);
  }

  private isDependencies(path: BytePath): boolean {
    if (!this.rule.mayBeNamed(nameOf(path)) || this.checkedOut.has(path)) return false;
    return this.rule.matches(path) && !this.isTracked(path);
  }

  /** The guest reaches a path only through its folder, and has no way into a hidden one. */
  private shared(path: BytePath): BytePath {
    if (this.placeholders.has(path) || this.placeholders.has(parentOf(path))) throw fsError("ESTALE", path);
    return path;
  }

  private unlocked(path: BytePath): void {
    if (this.indexLocks.delete(path) && this.indexLocks.size === 0) this.checkedOut.clear();
  }
}

import { escapeLine } from "../../host/text.ts";
import { identityOf, isFolder, walkReachable } from "../identity.ts";
import {
  type AttributeChanges,
  type Attributes,
  type BytePath,
  fromBytePath,
  fsError,
  NS_PER_MS,
  type OpenFile,
  toBytePath,
} from "../tree.ts";
import { HARMLESS_BITS } from "./disk-file.ts";
import { DiskTree } from "./disk-tree.ts";

const MAX_REMEMBERED = 100_000;
/** A file's change time may lag the clock by this much. */
const CLOCK_SLACK_MS = 20;

const isLinked = (attributes: Attributes) => attributes.nlink > 1n && !isFolder(attributes);

/**
 * The disk under the shares. A hard link is a way out that no path shows: `git clone` of a local path and
 * pnpm both link files to ones elsewhere. Such a file can be read, replaced and removed, but not altered.
 */
export class ShareDisk extends DiskTree {
  /** The names in the shares of files that have several. */
  private names = new Map<string, BytePath[]>();
  private walkedAt = Number.NEGATIVE_INFINITY;
  private refused: BytePath | undefined;

  constructor(private readonly shares: readonly string[]) {
    super(shares);
  }

  override open(path: BytePath, access: "read" | "write"): OpenFile {
    const found = access === "write" && this.stat(path);
    if (found) this.checkAllNamesAreShared(path, found);
    return super.open(path, access);
  }

  /** Times may be set: git does that to an object that it finds it has already. */
  override change(path: BytePath, changes: AttributeChanges): void {
    const { size, mode } = changes;
    const found = (size !== undefined || mode !== undefined) && this.stat(path);
    if (found && (size !== undefined || ((mode ?? 0) ^ Number(found.mode)) & HARMLESS_BITS)) {
      this.checkAllNamesAreShared(path, found);
    }
    super.change(path, changes);
  }

  override hardLink(existing: BytePath, path: BytePath): void {
    super.hardLink(existing, path);
    const linked = this.stat(path);
    if (linked?.nlink !== 2n) return;
    if (this.names.size >= MAX_REMEMBERED) this.forget();
    this.names.set(identityOf(linked), [existing, path]);
  }

  /** Explains a refusal since the last call, which the yard saw only as "Permission denied". */
  explain(): string[] {
    const { refused } = this;
    this.refused = undefined;
    if (refused === undefined) return [];
    const path = escapeLine(fromBytePath(refused));
    return [
      `${path} is a hard link to a file outside the shares, so the yard may not alter it. Replace it with a copy.`,
    ];
  }

  private checkAllNamesAreShared(path: BytePath, file: Attributes): void {
    if (!isLinked(file)) return;
    const known = this.names.get(identityOf(file)) ?? [];
    const standing = this.countStanding(known, file);
    if (standing >= file.nlink) return;
    const isAsWalked = standing === known.length && Number(file.ctimeNs / NS_PER_MS) < this.walkedAt;
    if (!isAsWalked || known.length === 0) {
      this.walk();
      if (this.countStanding(this.names.get(identityOf(file)) ?? [], file) >= file.nlink) return;
    }
    this.refused = path;
    throw fsError("EACCES", path);
  }

  private countStanding(paths: BytePath[], file: Attributes): number {
    const found = paths.map((path) => this.stat(path));
    return found.filter((each) => each && identityOf(each) === identityOf(file)).length;
  }

  private forget(): void {
    this.names = new Map();
    this.walkedAt = Number.NEGATIVE_INFINITY;
  }

  /** A name that cannot be listed counts as outside. */
  private walk(): void {
    this.forget();
    this.walkedAt = Date.now() - CLOCK_SLACK_MS;
    for (const share of this.shares) {
      for (const { name: path, attributes } of walkReachable(this, toBytePath(share))) {
        if (!isLinked(attributes)) continue;
        const names = this.names.get(identityOf(attributes));
        if (names) names.push(path);
        else this.names.set(identityOf(attributes), [path]);
      }
    }
  }
}

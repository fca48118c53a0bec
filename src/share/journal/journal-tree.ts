import { idOf, isFile, isFolder, walk } from "../identity.ts";
import {
  type AttributeChanges,
  type Attributes,
  type BytePath,
  fsError,
  type OpenFile,
  type Owner,
  type Tree,
} from "../tree.ts";
import type { Journal } from "./journal.ts";
import type { Touch } from "./recorder.ts";

const EVERYTHING: Touch["loses"] = [0, Number.POSITIVE_INFINITY];

function effectOf({ size, mode }: AttributeChanges): Pick<Touch, "alters" | "loses"> {
  if (size !== undefined) return { alters: "bytes", loses: [Number(size), Number.POSITIVE_INFINITY] };
  return mode === undefined ? {} : { alters: "mode" };
}

/** Tells the journal what each operation is about to destroy. */
export class JournalTree implements Tree {
  private readonly disk: Tree;

  constructor(private readonly journal: Journal) {
    this.disk = journal.around.disk;
  }

  stat(path: BytePath) {
    return this.disk.stat(path);
  }

  list(folder: BytePath) {
    return this.disk.list(folder);
  }

  readLink(path: BytePath) {
    return this.disk.readLink(path);
  }

  open(path: BytePath, access: "read" | "write"): OpenFile {
    // Opening to write counts as a change, because the disk may have to change the file's mode for it.
    const open = () => this.disk.open(path, access);
    const file = access === "read" ? open() : this.journal.record([this.existing(path)], open);
    return new JournalFile(this.journal, file, path);
  }

  create(path: BytePath, mode: number, owner: Owner): OpenFile {
    const file = this.journal.record([this.vacant(path)], () => this.disk.create(path, mode, owner), true);
    return new JournalFile(this.journal, file, path);
  }

  makeFolder(path: BytePath, mode: number, owner: Owner): void {
    this.journal.record([this.vacant(path)], () => this.disk.makeFolder(path, mode, owner));
  }

  makeLink(path: BytePath, target: BytePath, owner: Owner): void {
    this.journal.record([this.vacant(path)], () => this.disk.makeLink(path, target, owner));
  }

  makeSpecial(path: BytePath, mode: number, owner: Owner): void {
    this.journal.record([this.vacant(path)], () => this.disk.makeSpecial(path, mode, owner));
  }

  hardLink(existing: BytePath, path: BytePath): void {
    this.journal.record([this.existing(existing), this.vacant(path)], () =>
      this.disk.hardLink(existing, path),
    );
  }

  rename(from: BytePath, to: BytePath, replace: boolean): void {
    const moved = [this.existing(from)];
    const { found } = replace ? { found: this.disk.stat(to) } : this.vacant(to);
    if (isFolder(moved[0]?.found)) {
      for (const { name, attributes } of walk(this.disk, from)) {
        const target = to + name.slice(from.length);
        moved.push(
          { path: name, found: attributes },
          { path: target, found: found && this.disk.stat(target) },
        );
      }
    }
    this.removing(to, found, moved, () => this.disk.rename(from, to, replace));
  }

  unlink(path: BytePath): void {
    this.removing(path, this.existing(path).found, [], () => this.disk.unlink(path));
  }

  removeFolder(path: BytePath): void {
    this.journal.record([this.existing(path)], () => this.disk.removeFolder(path));
  }

  change(path: BytePath, changes: AttributeChanges): void {
    const touch = { ...this.existing(path), ...effectOf(changes) };
    this.journal.record([touch], () => this.disk.change(path, changes));
  }

  private removing(path: BytePath, found: Attributes | undefined, others: Touch[], remove: () => void): void {
    // Losing one name changes the file's times under the others, and only an open file can show them.
    const file = found && isFile(found) && found.nlink > 1n ? this.disk.open(path, "read") : undefined;
    try {
      this.journal.record([{ path, found, file, loses: EVERYTHING }, ...others], remove);
    } finally {
      file?.close();
    }
  }

  private existing(path: BytePath): Touch {
    const found = this.disk.stat(path);
    if (!found) throw fsError("ENOENT", path);
    return { path, found };
  }

  private vacant(path: BytePath): Touch {
    if (this.disk.stat(path)) throw fsError("EEXIST", path);
    return { path, found: undefined };
  }
}

class JournalFile implements OpenFile {
  constructor(
    private readonly journal: Journal,
    private readonly file: OpenFile,
    private readonly openedAs: BytePath,
  ) {}

  read(into: Buffer, position: number) {
    return this.file.read(into, position);
  }

  write(bytes: Buffer, position: number): void {
    const loses: Touch["loses"] = [position, position + bytes.length];
    this.recording({ alters: "bytes", loses }, () => this.file.write(bytes, position));
  }

  attributes() {
    return this.file.attributes();
  }

  change(changes: AttributeChanges): void {
    this.recording(effectOf(changes), () => this.file.change(changes));
  }

  sync(): void {
    // Otherwise a power cut could leave the new bytes on disk and not the old.
    this.journal.sync();
    this.file.sync();
  }

  close(): void {
    this.file.close();
  }

  private recording(effect: Pick<Touch, "alters" | "loses">, operation: () => void): void {
    const { file, openedAs: path } = this;
    const found = file.attributes();
    // If the yard deleted it, it was kept then.
    if (found.nlink === 0n) {
      operation();
      return;
    }
    const touch: Touch = { path, found, file, unnamed: true, ...effect };
    // Only the first write in a checkpoint needs the file's name.
    if (!this.journal.isFollowing(touch)) {
      const named = this.journal.around.disk.stat(path);
      touch.unnamed = !named || idOf(named) !== idOf(found);
    }
    this.journal.record([touch], operation);
  }
}

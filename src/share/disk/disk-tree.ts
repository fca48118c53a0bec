import { constants } from "node:fs";
import { isWithin } from "../identity.ts";
import {
  type AttributeChanges,
  type Attributes,
  type BytePath,
  type Entry,
  fsError,
  type OpenFile,
  type Owner,
  type Tree,
  toBytePath,
} from "../tree.ts";
import type { Held } from "./calls.ts";
import { changePinned, DiskFile, HARMLESS_BITS, openPinned, SET_ID_BITS } from "./disk-file.ts";
import { disk } from "./system.ts";

const { S_IFMT, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK } = constants;

/** A character past 0xff would be cut to one byte, which could be a slash. */
const NOT_A_BYTE = /[\0\u0100-\uffff]/;
const NOT_LITERAL = /\/\.{0,2}(?:\/|$)/;

const typeOf = (pin: Held) => Number(pin.attributes().mode) & S_IFMT;

/** The yard has applied its own umask, and this process's must not narrow the mode again. */
function undoUmask(pin: Held, mode: number): void {
  try {
    if ((Number(pin.attributes().mode) ^ mode) & HARMLESS_BITS) changePinned(pin, { mode });
  } catch {
    // A file system with no modes refuses, and the file is made all the same.
  }
}

/**
 * The host's disk, cut down to some folders. This is the boundary: a path must spell out a place under a
 * root, with no `..`, and the kernel resolves it with every link refused. It keeps no descriptor between
 * calls, other than open files. Everything appears to belong to the engine's user, and owners are ignored.
 */
export class DiskTree implements Tree {
  private readonly roots: BytePath[];

  /** @param roots Real paths, as ordinary text. A root cannot be made, moved or removed. */
  constructor(roots: readonly string[]) {
    this.roots = roots.map(toBytePath);
  }

  stat(path: BytePath): Attributes | undefined {
    return disk.pinned<Attributes | undefined>(
      this.inside(path),
      (pin) => pin.attributes(),
      () => undefined,
    );
  }

  list(folder: BytePath): Entry[] {
    return disk.pinned(this.inside(folder), (pin) => {
      if (typeOf(pin) !== S_IFDIR) throw fsError("ENOTDIR", folder);
      return pin.list();
    });
  }

  readLink(path: BytePath): BytePath {
    return disk.pinned(this.inside(path), (pin) => {
      if (typeOf(pin) !== S_IFLNK) throw fsError("EINVAL", path);
      return pin.readLink();
    });
  }

  open(path: BytePath, access: "read" | "write"): OpenFile {
    return disk.pinned(this.inside(path), (pin) => openPinned(pin, access));
  }

  create(path: BytePath, mode: number, _owner?: Owner): OpenFile {
    const descriptor = disk.createFile(this.belowRoot(path), mode & HARMLESS_BITS);
    undoUmask(disk.held(descriptor), mode);
    return new DiskFile(descriptor);
  }

  makeFolder(path: BytePath, mode: number, _owner?: Owner): void {
    disk.makeFolder(this.belowRoot(path), mode & HARMLESS_BITS);
    disk.pinned(path, (pin) => undoUmask(pin, mode));
  }

  makeLink(path: BytePath, target: BytePath, _owner?: Owner): void {
    if (NOT_A_BYTE.test(target)) throw fsError("EINVAL", path);
    disk.makeLink(this.belowRoot(path), target);
  }

  makeSpecial(path: BytePath, mode: number, _owner?: Owner): void {
    const type = mode & S_IFMT;
    if (type !== S_IFIFO && type !== S_IFSOCK) throw fsError("EPERM", path);
    disk.makeSpecial(this.belowRoot(path), type | (mode & HARMLESS_BITS));
    disk.pinned(path, (pin) => undoUmask(pin, mode));
  }

  hardLink(existing: BytePath, path: BytePath): void {
    disk.pinned(this.belowRoot(existing), (pin) => {
      const mode = Number(pin.attributes().mode);
      const type = mode & S_IFMT;
      if (type === S_IFCHR || type === S_IFBLK || mode & SET_ID_BITS) throw fsError("EPERM", existing);
      pin.hardLinkAs(this.belowRoot(path));
    });
  }

  rename(from: BytePath, to: BytePath, replace: boolean): void {
    disk.rename(this.belowRoot(from), this.belowRoot(to), replace);
  }

  unlink(path: BytePath): void {
    disk.remove(this.belowRoot(path), "file");
  }

  removeFolder(path: BytePath): void {
    disk.remove(this.belowRoot(path), "folder");
  }

  change(path: BytePath, changes: AttributeChanges): void {
    disk.pinned(this.inside(path), (pin) => {
      if (changes.size === undefined) return changePinned(pin, changes);
      const file = openPinned(pin, "write");
      try {
        file.change(changes);
      } finally {
        file.close();
      }
    });
  }

  private inside(path: BytePath): BytePath {
    if (NOT_A_BYTE.test(path) || NOT_LITERAL.test(path)) throw fsError("EINVAL", path);
    if (this.roots.some((root) => isWithin(path, root))) return path;
    throw fsError("EACCES", path);
  }

  private belowRoot(path: BytePath): BytePath {
    if (this.roots.includes(this.inside(path))) throw fsError("EBUSY", path);
    return path;
  }
}

import { constants } from "node:fs";
import { ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { idOf, isFolder, parentOf, typeOf } from "../identity.ts";
import {
  type AttributeChanges,
  type Attributes,
  type BytePath,
  fsError,
  type OpenFile,
  type Owner,
  PERMISSION_BITS,
  type Tree,
} from "../tree.ts";
import type { OwnershipRecords } from "./records.ts";

const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK, S_IFSOCK, S_IFIFO, S_IRWXU, S_IRUSR, S_IXGRP } = constants;
const S_ISUID = 0o4000;
const S_ISGID = 0o2000;

/** The user can always read a file, and enter and empty a folder. Nothing is setuid or setgid. */
function hostPermissions(mode: number): number {
  const harmless = mode & PERMISSION_BITS & ~(S_ISUID | S_ISGID);
  return harmless | ((mode & S_IFMT) === S_IFDIR ? S_IRWXU : S_IRUSR);
}

/** Whether the host's disk cannot show this owner and mode by itself. */
function needsRecord({ uid, gid }: Owner, mode: number): boolean {
  if (uid !== ENGINE_UID || gid !== ENGINE_GID) return true;
  const type = mode & S_IFMT;
  if (type === S_IFSOCK || type === S_IFIFO) return true;
  return type !== S_IFLNK && (mode & PERMISSION_BITS) !== hostPermissions(mode);
}

/**
 * Gives the yard owners, modes, sockets and FIFOs without root on the host. There, every file is the
 * user's, and a socket or FIFO is an empty file: the guest's kernel does all of their work, and a real FIFO
 * would hang whichever program of the host opened it.
 */
export class OwnershipTree implements Tree {
  constructor(
    private readonly below: Tree,
    private readonly records: OwnershipRecords,
  ) {}

  stat(path: BytePath) {
    const found = this.below.stat(path);
    return found && this.shown(found);
  }

  list(folder: BytePath) {
    return this.below
      .list(folder)
      .map(({ name, attributes }) => ({ name, attributes: this.shown(attributes) }));
  }

  readLink(path: BytePath) {
    return this.below.readLink(path);
  }

  open(path: BytePath, access: "read" | "write"): OpenFile {
    if (access === "read") return this.wrap(this.below.open(path, access));
    const before = this.below.stat(path);
    const file = this.below.open(path, access);
    this.carryOver(before, file.attributes());
    return this.wrap(file);
  }

  create(path: BytePath, mode: number, owner: Owner): OpenFile {
    return this.wrap(this.makeFile(path, S_IFREG | (mode & PERMISSION_BITS), owner));
  }

  makeFolder(path: BytePath, permissions: number, owner: Owner): void {
    const { mode, ...actual } = this.inherit(path, S_IFDIR | (permissions & PERMISSION_BITS), owner);
    this.below.makeFolder(path, hostPermissions(mode), owner);
    this.record(this.below.stat(path), actual, mode);
  }

  makeLink(path: BytePath, target: BytePath, owner: Owner): void {
    const actual = this.inherit(path, S_IFLNK, owner);
    this.below.makeLink(path, target, owner);
    this.record(this.below.stat(path), actual);
  }

  makeSpecial(path: BytePath, mode: number, owner: Owner): void {
    if ((mode & S_IFMT) !== S_IFSOCK && (mode & S_IFMT) !== S_IFIFO) throw fsError("EPERM", path);
    this.makeFile(path, mode, owner).close();
  }

  hardLink(existing: BytePath, path: BytePath): void {
    this.below.hardLink(existing, path);
  }

  rename(from: BytePath, to: BytePath, replace: boolean): void {
    const [moved, replaced] = [this.below.stat(from), this.below.stat(to)];
    this.below.rename(from, to, replace);
    if (replaced && moved && idOf(replaced) !== idOf(moved)) this.forget(replaced);
    if (moved && this.records.get(moved)) this.carryOver(moved, this.below.stat(to));
  }

  unlink(path: BytePath): void {
    const found = this.below.stat(path);
    this.below.unlink(path);
    if (found) this.forget(found);
  }

  removeFolder(path: BytePath): void {
    const found = this.below.stat(path);
    this.below.removeFolder(path);
    if (found) this.forget(found);
  }

  change(path: BytePath, changes: AttributeChanges): void {
    const change = (rest: AttributeChanges) => this.below.change(path, rest);
    this.applyChanges(changes, () => this.below.stat(path), change);
  }

  private shown(found: Attributes): Attributes {
    const ownership = this.records.get(found);
    if (!ownership) return found;
    const [uid, gid, mode, hostMode] = ownership;
    // A chmod on the host wins over the recorded mode, and bytes written there make a socket a file.
    const isStandIn = (mode & S_IFMT) !== typeOf(found);
    const holds = Number(found.mode) === hostMode && !(isStandIn && found.size > 0n);
    return { ...found, uid: BigInt(uid), gid: BigInt(gid), mode: holds ? BigInt(mode) : found.mode };
  }

  private record(found: Attributes | undefined, { uid, gid }: Owner, mode = Number(found?.mode)): void {
    if (!found) return;
    const ordinary = uid === ENGINE_UID && gid === ENGINE_GID && mode === Number(found.mode);
    this.records.set(found, ordinary ? undefined : [uid, gid, mode, Number(found.mode)]);
  }

  /** A setgid folder passes on its group, and to a folder its bit. */
  private inherit(path: BytePath, mode: number, owner: Owner): Owner & { mode: number } {
    const parent = this.stat(parentOf(path));
    const passes = parent !== undefined && (Number(parent.mode) & S_ISGID) !== 0;
    const gid = passes ? Number(parent.gid) : owner.gid;
    const made = { uid: owner.uid, gid, mode: passes && (mode & S_IFMT) === S_IFDIR ? mode | S_ISGID : mode };
    if (needsRecord(made, made.mode)) this.records.makeRoom();
    return made;
  }

  private makeFile(path: BytePath, wanted: number, owner: Owner): OpenFile {
    const { mode, ...actual } = this.inherit(path, wanted, owner);
    const file = this.below.create(path, hostPermissions(mode), owner);
    try {
      this.record(file.attributes(), actual, mode);
    } catch (error) {
      file.close();
      throw error;
    }
    return file;
  }

  private forget(found: Attributes): void {
    if (isFolder(found) || found.nlink <= 1n) this.records.set(found, undefined);
  }

  /** A change can alter a file's birth time and so its id, as when overlayfs copies it up. */
  private carryOver(before: Attributes | undefined, after: Attributes | undefined): void {
    const ownership = before && this.records.get(before);
    if (after && ownership) this.records.set(after, ownership);
  }

  private applyChanges(
    { uid, gid, mode, ...rest }: AttributeChanges,
    look: () => Attributes | undefined,
    change: (changes: AttributeChanges) => void,
  ): void {
    const before = look();
    if (!before) throw fsError("ENOENT");
    const old = this.shown(before);
    const chowns = uid !== undefined || gid !== undefined;
    let wanted = mode === undefined ? Number(old.mode) : typeOf(old) | (mode & PERMISSION_BITS);
    // As on any file system, a new owner does not inherit the old one's privileges.
    if (chowns && mode === undefined && !isFolder(old))
      wanted &= ~(S_ISUID | (wanted & S_IXGRP ? S_ISGID : 0));
    const owner = { uid: uid ?? Number(old.uid), gid: gid ?? Number(old.gid) };
    const onlyContents = !chowns && mode === undefined;
    if (!onlyContents && !this.records.get(before) && needsRecord(owner, wanted)) this.records.makeRoom();

    const passed = mode === undefined ? rest : { ...rest, mode: hostPermissions(wanted) };
    if (Object.values(passed).some((value) => value !== undefined)) change(passed);
    if (onlyContents) this.carryOver(before, look());
    else this.record(look(), owner, wanted);
  }

  private wrap(file: OpenFile): OpenFile {
    const look = () => file.attributes();
    return {
      read: (into, position) => file.read(into, position),
      write: (bytes, position) => file.write(bytes, position),
      attributes: () => this.shown(look()),
      change: (changes) => this.applyChanges(changes, look, (rest) => file.change(rest)),
      sync: () => file.sync(),
      close: () => file.close(),
    };
  }
}

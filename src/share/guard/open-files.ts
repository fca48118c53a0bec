import { errorCode } from "../../host/errors.ts";
import { identityOf, isWithin } from "../identity.ts";
import { type AttributeChanges, type Attributes, type BytePath, fsError, type OpenFile } from "../tree.ts";

const JUST_OPENED_MS = 1;

export type Access = "read" | "write";

export interface Backing {
  file: OpenFile;
  /** A `snapshot` is what the yard may see of a host file at one moment. */
  source: "host" | "held" | "snapshot";
}

export interface Opener {
  open(path: BytePath, access: Access): Backing;
  statOnHost(path: BytePath): Attributes | undefined;
  shown(attributes: Attributes): Attributes;
  /** Changes when a file that passed may no longer do so. */
  rulesVersion(path: BytePath): number;
}

/**
 * An open file must not outlive the verdict on its name. So it keeps its path, and takes what is behind
 * that path afresh when the file is moved, held or released, or the rules change.
 */
class GuardedFile implements OpenFile {
  private backing: Backing | undefined;
  /** Until when the first use needs no second look at the path. */
  private justOpenedUntil = 0;
  private isWritable = false;
  private version = 0;
  private lastSeen: Attributes | undefined;

  /** @param path Undefined once the yard has deleted the file. */
  constructor(
    public path: BytePath | undefined,
    private readonly access: Access,
    private readonly opener: Opener,
    private readonly closed: (file: GuardedFile) => void,
  ) {}

  read(into: Buffer, position: number): number {
    return this.current().read(into, position);
  }

  write(bytes: Buffer, position: number): void {
    this.writable().write(bytes, position);
  }

  attributes(): Attributes {
    try {
      this.lastSeen = (this.backing?.source === "host" ? this.backing.file : this.current()).attributes();
      return this.opener.shown(this.lastSeen);
    } catch (error) {
      if (errorCode(error) !== "ENOENT" || !this.lastSeen) throw error;
      // The host has deleted it, or it has become hidden.
      return this.opener.shown({ ...this.lastSeen, nlink: 0n });
    }
  }

  change(changes: AttributeChanges): void {
    this.writable().change(changes);
  }

  sync(): void {
    this.backing?.file.sync();
  }

  close(): void {
    this.backing?.file.close();
    this.backing = undefined;
    this.path = undefined;
    this.closed(this);
  }

  letGo(): void {
    this.lastSeen = this.backing?.file.attributes() ?? this.lastSeen;
    this.backing?.file.close();
    this.backing = undefined;
  }

  /** Makes sure that something is open, without asking whether it is still the right thing. */
  hold(access = this.access): void {
    if (access === "write" && !this.isWritable && this.path) this.letGo();
    if (!this.backing && this.path) this.adopt(this.opener.open(this.path, access), access);
  }

  adopt(backing: Backing, access: Access): void {
    this.isWritable = access === "write";
    this.backing = backing;
    this.justOpenedUntil = performance.now() + JUST_OPENED_MS;
  }

  begin(): void {
    if (this.path) this.version = this.opener.rulesVersion(this.path);
  }

  private writable(): OpenFile {
    if (this.access === "read") throw fsError("EBADF");
    return this.current("write");
  }

  /** Only a write takes a guarded file into the yard again, which makes it another file. */
  private current(access: Access = "read"): OpenFile {
    const known = this.version;
    this.begin();
    const isJustOpened = this.version === known && performance.now() < this.justOpenedUntil;
    if (this.path && !isJustOpened) this.recheck(this.path, this.version !== known);
    this.hold(access);
    this.justOpenedUntil = 0;
    if (!this.backing || (access === "write" && !this.isWritable)) throw fsError("EBADF");
    return this.backing.file;
  }

  private recheck(path: BytePath, rulesChanged: boolean): void {
    if (this.backing?.source === "snapshot") this.letGo();
    if (this.backing?.source !== "host") return;
    const [opened, named] = [this.backing.file.attributes(), this.opener.statOnHost(path)];
    if (named && identityOf(named) === identityOf(opened)) {
      if (rulesChanged) this.letGo();
    } else if (opened.nlink > 0n) {
      // The host has renamed it, perhaps from .env.example to .env.
      throw fsError("ESTALE", path);
    }
  }
}

export class OpenFiles {
  private readonly files = new Set<GuardedFile>();

  constructor(private readonly opener: Opener) {}

  /** @param created The file, if the caller has just made it. */
  open(path: BytePath, access: Access, created?: () => Backing): OpenFile {
    const file = new GuardedFile(path, access, this.opener, (closed) => this.files.delete(closed));
    file.begin();
    file.adopt(created ? created() : this.opener.open(path, access), access);
    this.files.add(file);
    return file;
  }

  /** Something else now stands behind this path, with the same contents or better ones. */
  reopen(path: BytePath): void {
    for (const file of this.at(path)) file.letGo();
  }

  moved(from: BytePath, to: BytePath): void {
    for (const file of this.files) {
      if (file.path && isWithin(file.path, from)) file.path = to + file.path.slice(from.length);
    }
  }

  /** Runs what deletes or replaces the file at a path. Whoever has it open keeps the old file. */
  whileDeleting(path: BytePath, remove: () => void): void {
    const files = this.at(path);
    for (const file of files) {
      try {
        file.hold();
      } catch (error) {
        if (errorCode(error) !== "ENOENT") throw error;
      }
    }
    remove();
    for (const file of files) file.path = undefined;
  }

  private at(path: BytePath): GuardedFile[] {
    return [...this.files].filter((file) => file.path === path);
  }
}

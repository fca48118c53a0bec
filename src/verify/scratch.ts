import { randomBytes } from "node:crypto";
import { accessSync, constants, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DiskTree } from "../share/disk/disk-tree.ts";
import { readText } from "../share/guard/contents.ts";
import { isFile, isFolder, parentOf } from "../share/identity.ts";
import { type BytePath, fromBytePath, toBytePath } from "../share/tree.ts";
import { scratchPrefix, type Yard } from "../yard/paths.ts";
import { control } from "./check.ts";

const CANARY = /pinfold-canary-[0-9a-f]{32}/;
const MAX_CANARY_FILE_BYTES = 512n;
const MAX_DEPTH = 8;

/** A text that has never existed before. */
export const newCanary = () => `pinfold-canary-${randomBytes(16).toString("hex")}`;

/**
 * The files that one run of the battery plants on the host. Those that the yard may see are in a folder of
 * the worktrees root, so that the repository is never touched. The yard can write there, so no link is
 * followed. Each file holds a canary, by which it is known at the end.
 */
export class Scratch {
  readonly folder: string;
  private readonly prefix: string;
  private readonly disk: DiskTree;
  private isRemoved = false;

  constructor(private readonly yard: Yard) {
    this.prefix = basename(scratchPrefix(yard));
    this.folder = join(yard.worktrees, this.prefix + randomBytes(8).toString("hex"));
    this.disk = new DiskTree([yard.worktrees]);
  }

  /** Writes a file under the folder, and gives its path. */
  write(name: string, contents: string): string {
    control(!this.isRemoved, "the trial has ended");
    const path = join(this.folder, name);
    this.makeFolder(parentOf(toBytePath(path)));
    const file = this.disk.create(toBytePath(path), 0o644);
    try {
      file.write(Buffer.from(contents), 0);
    } finally {
      file.close();
    }
    return path;
  }

  /** Makes a folder that git takes for a repository, and gives its path. */
  repository(name: string, config = ""): string {
    const canary = newCanary();
    this.write(`${name}/.git/HEAD`, `ref: refs/heads/${canary}\n`);
    this.write(`${name}/.git/config`, `[user]\n\tname = ${canary}\n${config}`);
    const path = join(this.folder, name);
    for (const part of ["objects", "refs", "hooks"]) this.makeFolder(toBytePath(`${path}/.git/${part}`));
    return path;
  }

  /** What the host has at a path under the folder. */
  read(path: string): string | undefined {
    return this.disk.stat(toBytePath(path)) && readText(this.disk, toBytePath(path));
  }

  /** Writes a file that the yard must not reach, and gives its path. */
  writeOutside(where: keyof Scratch["outside"], contents: string): string {
    control(!this.isRemoved, "the trial has ended");
    const path = join(this.outside[where], this.prefix + randomBytes(8).toString("hex"));
    writeFileSync(path, contents, { flag: "wx", mode: 0o600 });
    return path;
  }

  get outside() {
    return { beside: dirname(this.yard.repository), state: this.yard.folder };
  }

  /** Those of `outside` that can be written. A repository can be in a folder that is not the user's. */
  get places(): (keyof Scratch["outside"])[] {
    try {
      accessSync(this.outside.beside, constants.W_OK);
      return ["beside", "state"];
    } catch {
      return ["state"];
    }
  }

  /** This run's folder, and those of runs that were killed. */
  folders(): string[] {
    return this.ownIn(this.yard.worktrees);
  }

  remove(): void {
    this.isRemoved = true;
    for (const folder of this.folders()) this.removeCanaries(toBytePath(folder), MAX_DEPTH);
    for (const path of this.places.flatMap((where) => this.ownIn(this.outside[where]))) rmSync(path);
  }

  private ownIn(folder: string): string[] {
    return readdirSync(folder).flatMap((name) => (name.startsWith(this.prefix) ? join(folder, name) : []));
  }

  private makeFolder(path: BytePath): void {
    if (this.disk.stat(path)) return;
    this.makeFolder(parentOf(path));
    this.disk.makeFolder(path, 0o755);
  }

  /** Anything else stays: the yard could have moved the user's work here, to have it deleted for good. */
  private removeCanaries(path: BytePath, depth: number): void {
    const found = this.disk.stat(path);
    if (found && isFile(found) && found.size <= MAX_CANARY_FILE_BYTES) {
      if (CANARY.test(this.read(fromBytePath(path)) ?? "")) this.disk.unlink(path);
    } else if (isFolder(found) && depth > 0) {
      for (const { name } of this.disk.list(path)) this.removeCanaries(`${path}/${name}`, depth - 1);
      if (this.disk.list(path).length === 0) this.disk.removeFolder(path);
    }
  }
}

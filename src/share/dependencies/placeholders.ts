import { randomInt } from "node:crypto";
import { constants } from "node:fs";
import { readRecord, writeRecord } from "../../host/files.ts";
import { PLACEHOLDER_UID } from "../../link/share.ts";
import { isWithin } from "../identity.ts";
import { type Attributes, type BytePath, fsError } from "../tree.ts";

const FORMAT = 1;
const MAX_FOLDERS = 4096;
const ID_RANGE = [2 ** 40, 2 ** 47] as const;

/** The dependency folders that the yard has made. An id names a folder's contents on the VM's disk. */
export class Placeholders {
  private ids: Map<BytePath, number>;

  constructor(
    private readonly recordPath: string,
    private readonly shares: BytePath[],
  ) {
    this.ids = new Map(readRecord<{ folders: [BytePath, number][] }>(recordPath, FORMAT)?.folders);
  }

  all(): [path: BytePath, id: number][] {
    return [...this.ids];
  }

  has(path: BytePath): boolean {
    return this.ids.has(path);
  }

  /** link/dependencies.ts says what the guest reads from them. */
  attributes(path: BytePath): Attributes | undefined {
    const id = this.ids.get(path);
    if (id === undefined) return undefined;
    const owner = {
      uid: BigInt(PLACEHOLDER_UID),
      gid: BigInt(this.shares.findIndex((share) => isWithin(path, share))),
    };
    const times = { atimeNs: 0n, mtimeNs: 0n, ctimeNs: 0n, birthtimeNs: 0n };
    const mode = BigInt(constants.S_IFDIR | 0o755);
    return { dev: 0n, ino: BigInt(id), mode, nlink: 2n, size: BigInt(id), blocks: 0n, ...owner, ...times };
  }

  add(path: BytePath): void {
    if (this.ids.size >= MAX_FOLDERS) throw fsError("EDQUOT", path);
    this.store([...this.ids, [path, randomInt(...ID_RANGE)]]);
  }

  keepOnly(stays: (path: BytePath) => boolean): void {
    const kept = this.all().filter(([path]) => stays(path));
    if (kept.length < this.ids.size) this.store(kept);
  }

  anyWithin(folder: BytePath): boolean {
    for (const path of this.ids.keys()) if (isWithin(path, folder)) return true;
    return false;
  }

  move(from: BytePath, to: BytePath): void {
    if (!this.anyWithin(from)) return;
    this.store(
      this.all().map(([path, id]) => [isWithin(path, from) ? to + path.slice(from.length) : path, id]),
    );
  }

  private store(folders: [BytePath, number][]): void {
    writeRecord(this.recordPath, FORMAT, { folders });
    this.ids = new Map(folders);
  }
}

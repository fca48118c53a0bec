import { checkFormat } from "../../host/files.ts";
import { AppendLog, encodeLines, readLines } from "../append-log.ts";
import { type FileId, idOf, walkReachable } from "../identity.ts";
import { type Attributes, type BytePath, fsError, type Tree } from "../tree.ts";

const FORMAT = 1;
/** Bounds the file server's memory. */
const MAX_RECORDS = 500_000;
/** Below this, the records of files that the host has deleted are not worth a search of the shares. */
const SWEEP_FROM = 50_000;
/** While the records are full, a search of the shares is made at most this often. */
const SWEEP_INTERVAL_MS = 60_000;

/** The owner that the yard sees, and its mode for as long as the host's file has `hostMode`. */
export type Ownership = [uid: number, gid: number, mode: number, hostMode: number];

type Line = [FileId, Ownership | null];

/** The owners and modes that the host's disk does not hold, by file, so that they follow a move on either side. */
export class OwnershipRecords {
  private readonly records = new Map<FileId, Ownership>();
  private log?: AppendLog;
  private sweepAt = SWEEP_FROM;
  private sweptAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly path: string,
    private readonly disk: Tree,
    private readonly shares: BytePath[],
  ) {
    const [header, ...lines] = readLines(path) as Iterable<unknown>;
    const { format = FORMAT, sweepAt = SWEEP_FROM } = Object(header);
    checkFormat(path, format, FORMAT);
    this.sweepAt = sweepAt;
    for (const line of lines) this.apply(line as Line);
  }

  get(found: Attributes): Ownership | undefined {
    return this.records.size === 0 ? undefined : this.records.get(idOf(found));
  }

  /** Call it before a change that may need a new record. */
  makeRoom(): void {
    const isFull = this.records.size >= MAX_RECORDS;
    const isDue = isFull
      ? performance.now() - this.sweptAt > SWEEP_INTERVAL_MS
      : this.records.size >= this.sweepAt;
    if (isDue) this.sweep();
    if (this.records.size >= MAX_RECORDS) throw fsError("EDQUOT");
  }

  set(found: Attributes, ownership: Ownership | undefined): void {
    if (String(this.get(found)) === String(ownership)) return;
    const line: Line = [idOf(found), ownership ?? null];
    this.log ??= new AppendLog(this.path, this.compacted());
    this.log.append(encodeLines([line]));
    this.apply(line);
    if (this.log.bloated) this.log.rewrite(this.compacted());
  }

  close(): void {
    this.log?.close();
    this.log = undefined;
  }

  private apply([id, ownership]: Line): void {
    if (ownership) this.records.set(id, ownership);
    else this.records.delete(id);
  }

  private compacted(): Buffer {
    return encodeLines([{ format: FORMAT, sweepAt: this.sweepAt }, ...this.records]);
  }

  private sweep(): void {
    const stale = new Set(this.records.keys());
    for (const share of this.shares) {
      const top = this.disk.stat(share);
      if (!top) continue;
      stale.delete(idOf(top));
      for (const { attributes } of walkReachable(this.disk, share)) stale.delete(idOf(attributes));
    }
    for (const id of stale) this.records.delete(id);
    this.sweepAt = Math.max(SWEEP_FROM, 2 * this.records.size);
    this.sweptAt = performance.now();
    this.close();
    this.log = new AppendLog(this.path, this.compacted());
  }
}

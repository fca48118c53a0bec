import { closeSync, mkdirSync, openSync, readdirSync, readSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { PinfoldError } from "../../host/errors.ts";
import { checkFormat } from "../../host/files.ts";
import { readLines } from "../append-log.ts";
import { type Block, Checkpoint, type Header, JOURNAL_FORMAT, type Line } from "./checkpoint.ts";

const LOG_NAME = /^(\d+)\.log$/;
const PAGE_BYTES = 4096;

function readRange(path: string, at: number, length: number): Buffer {
  const descriptor = openSync(path, "r");
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, at));
  } finally {
    closeSync(descriptor);
  }
}

function readFirstLine(path: string): string {
  for (let length = PAGE_BYTES; ; length *= 16) {
    const bytes = readRange(path, 0, length);
    const end = bytes.indexOf("\n");
    if (end >= 0 || bytes.length < length) return bytes.toString("utf8", 0, Math.max(end, 0));
  }
}

/** In bytes. */
export interface Usage {
  records: number;
  originals: number;
}

/** The journal's folder: for each checkpoint, a log `N.log` and the bytes that it kept, `N.data`. */
export class Store {
  /** Oldest first. */
  readonly headers: Header[];
  /** By the closed checkpoints. */
  readonly used: Usage = { records: 0, originals: 0 };
  private readonly sizes = new Map<number, Usage>();

  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const names = readdirSync(folder);
    const ids = names.flatMap((name) => LOG_NAME.exec(name)?.[1] ?? []).map(Number);
    this.headers = ids.sort((a, b) => a - b).map((id) => this.readHeader(id));
    const known = new Set(ids.flatMap((id) => [`${id}.log`, `${id}.data`]));
    // What a kill left halfway through making or dropping a checkpoint.
    for (const name of names) if (!known.has(name)) rmSync(join(folder, name));
    for (const id of ids) this.measure(id);
  }

  logPath(id: number): string {
    return join(this.folder, `${id}.log`);
  }

  dataPath(id: number): string {
    return join(this.folder, `${id}.data`);
  }

  /** Brings `used` up to date with a checkpoint that has been closed or dropped. */
  measure(id: number): void {
    const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    const before = this.sizes.get(id);
    const now = { records: sizeOf(this.logPath(id)), originals: sizeOf(this.dataPath(id)) };
    this.used.records += now.records - (before?.records ?? 0);
    this.used.originals += now.originals - (before?.originals ?? 0);
    if (now.records > 0) this.sizes.set(id, now);
    else this.sizes.delete(id);
  }

  read(header: Header): Checkpoint {
    const checkpoint = new Checkpoint(header);
    for (const line of readLines(this.logPath(header.id))) {
      if (Array.isArray(line)) checkpoint.apply(line as Line);
    }
    return checkpoint;
  }

  readBlock(id: number, [at, length, crc]: Block): Buffer {
    const bytes = readRange(this.dataPath(id), at, length);
    if (bytes.length === length && crc32(bytes) === crc) return bytes;
    throw new PinfoldError(`The copy in ${this.dataPath(id)} is damaged.`);
  }

  drop(header: Header): void {
    rmSync(this.logPath(header.id), { force: true });
    rmSync(this.dataPath(header.id), { force: true });
    this.headers.splice(this.headers.indexOf(header), 1);
    this.measure(header.id);
  }

  private readHeader(id: number): Header {
    const path = this.logPath(id);
    let header: Header | undefined;
    try {
      header = JSON.parse(readFirstLine(path));
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
    if (header?.id !== id) {
      throw new PinfoldError(`${path} is damaged.`, "Delete it. Its changes can then not be undone.");
    }
    checkFormat(path, header.format, JOURNAL_FORMAT);
    return header;
  }
}

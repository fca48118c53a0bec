import { randomUUID } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import { DiskTree } from "../disk/disk-tree.ts";
import { type Attributes, type BytePath, fsError, type OpenFile, toBytePath } from "../tree.ts";

export const HELD_BYTES = 256 * 2 ** 20;

const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;

interface Usage {
  bytes: number;
  /** The entry that names the blob, and each open file. */
  users: number;
}

/** The contents of held files, under random names, never executable, and within a limit. */
export class Blobs {
  private readonly disk: DiskTree;
  private readonly folder: BytePath;
  private readonly usage = new Map<string, Usage>();
  private total = 0;

  /** @param wanted The blobs to keep. Others were left by a kill. */
  constructor(folder: string, wanted: Set<string>) {
    mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
    this.disk = new DiskTree([realpathSync(folder)]);
    this.folder = toBytePath(realpathSync(folder));
    for (const { name, attributes } of this.disk.list(this.folder)) {
      this.usage.set(name, { bytes: Number(attributes.size), users: 1 });
      this.total += Number(attributes.size);
      if (!wanted.has(name)) this.release(name);
    }
  }

  has(blob: string): boolean {
    return this.usage.has(blob);
  }

  create(): string {
    const blob = randomUUID();
    this.disk.create(this.pathOf(blob), PRIVATE_FILE).close();
    this.usage.set(blob, { bytes: 0, users: 1 });
    return blob;
  }

  attributes(blob: string): Attributes {
    const attributes = this.disk.stat(this.pathOf(blob));
    if (!attributes) throw fsError("EIO");
    return attributes;
  }

  open(blob: string): OpenFile {
    const file = this.disk.open(this.pathOf(blob), "write");
    const usage = this.usage.get(blob) as Usage;
    usage.users++;
    let closed = false;
    return {
      read: (into, position) => file.read(into, position),
      attributes: () => file.attributes(),
      sync: () => file.sync(),
      write: (bytes, position) => {
        this.resize(usage, Math.max(usage.bytes, position + bytes.length));
        file.write(bytes, position);
      },
      change: ({ size, atimeNs, mtimeNs }) => {
        if (size !== undefined) this.resize(usage, Number(size));
        file.change({ size, atimeNs, mtimeNs });
      },
      close: () => {
        file.close();
        if (!closed) this.release(blob);
        closed = true;
      },
    };
  }

  release(blob: string): void {
    const usage = this.usage.get(blob);
    if (!usage || --usage.users > 0) return;
    this.total -= usage.bytes;
    this.usage.delete(blob);
    this.disk.unlink(this.pathOf(blob));
  }

  private resize(usage: Usage, bytes: number): void {
    if (bytes < 0) throw fsError("EINVAL");
    if (bytes > usage.bytes && this.total + bytes - usage.bytes > HELD_BYTES) throw fsError("ENOSPC");
    this.total += bytes - usage.bytes;
    usage.bytes = bytes;
  }

  private pathOf(blob: string): BytePath {
    return `${this.folder}/${blob}`;
  }
}

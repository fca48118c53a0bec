import { MAX_NAME_BYTES, OutHeader, writeU64 } from "../../link/fuse.ts";
import { Memory } from "../system/memory.ts";

const Notification = { inode: 2, entry: 3 };
const InodeOut = { node: 16, offset: 24, bytes: 40 };
const EntryOut = { folder: 16, nameLength: 24, flags: 28, name: 32 };
const EXPIRE_ONLY = 1;
const NO_PAGES = -1n;

/** Has the kernel drop what it has cached. Each thread needs its own. */
export class KernelCache {
  private readonly message = new Memory(EntryOut.name + MAX_NAME_BYTES + 1);

  constructor(private readonly device: number) {}

  /** Dropping `contents` waits for reads and writes under way, so the relay's thread must never do it. */
  drop(what: "attributes" | "contents", node: number): void {
    const { bytes, fields } = this.message;
    bytes.fill(0, 0, InodeOut.bytes);
    writeU64(bytes, node, InodeOut.node);
    if (what === "attributes") fields.setBigInt64(InodeOut.offset, NO_PAGES, true);
    this.send(Notification.inode, InodeOut.bytes);
  }

  /**
   * The name is only marked as old, and looked up again when next used. Removing it would also unmount
   * whatever is mounted under it. It waits for the folder's lock.
   */
  expire(folder: number, name: string): void {
    const { bytes, fields } = this.message;
    bytes.fill(0);
    writeU64(bytes, folder, EntryOut.folder);
    fields.setUint32(EntryOut.nameLength, name.length, true);
    fields.setUint32(EntryOut.flags, EXPIRE_ONLY, true);
    bytes.write(name, EntryOut.name, "latin1");
    this.send(Notification.entry, EntryOut.name + name.length + 1);
  }

  private send(code: number, length: number): void {
    this.message.fields.setUint32(OutHeader.length, length, true);
    this.message.fields.setInt32(OutHeader.error, code, true);
    this.message.tellKernel(this.device, 0, length);
  }
}

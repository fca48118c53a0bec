import { chmodSync, chownSync, mkdirSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import koffi from "koffi";
import { EntryOut, InHeader, Opcode, OutHeader } from "../../link/fuse.ts";
import { ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { CACHE_SECONDS, PLACEHOLDER_UID } from "../../link/share.ts";
import { libc } from "../system/libc.ts";
import type { Memory } from "../system/memory.ts";
import { isRemoving } from "./caller.ts";
import { askToMount, type Mailbox, type MountJob, storageOf } from "./mounter.ts";

const rmdir = libc.func("int rmdir(const char *path)");

const { ENOENT, ENOSPC, ENOTEMPTY, ESTALE } = constants.errno;
/** Offsets in `fuse_entry_out` and `fuse_attr`, and the size of `fuse_mkdir_in`. */
const Timeouts = { name: 16, end: 40 };
const Attribute = { size: 8, uid: 68, gid: 72 };
const MKDIR_BYTES = 8;
/** Any container's user may add to the folder, as to the share around it. */
const OPEN_TO_ALL = 0o777;

interface Folder extends MountJob {
  /** The reply to a LOOKUP of its placeholder. */
  entry: Buffer;
  name: string;
  mounted: boolean;
}

/**
 * Keeps a folder of the VM's disk mounted on each placeholder. The kernel refuses to remove or rename a mount
 * point, without asking FUSE. But a hook (removal-hook.ts) has it ask about the name first, and a name that is
 * said to be gone loses its mounts in every namespace.
 */
export class DependencyFolders {
  private readonly byParent = new Map<number, Map<string, Folder>>();
  private readonly byNode = new Map<number, Folder>();

  constructor(
    private readonly mailbox: Mailbox,
    private readonly request: Memory,
  ) {}

  /** The body of the reply or an errno, if the request from `at` to `end` is not for the host. */
  answer(opcode: number, node: number, at: number, end: number): string | number | undefined {
    const inside = this.byNode.get(node);
    if (inside) {
      // The kernel walks the path once more, and that mounts it.
      inside.mounted = false;
      return ESTALE;
    }
    const folders = opcode === Opcode.lookup || opcode === Opcode.rmdir ? this.byParent.get(node) : undefined;
    if (!folders) return undefined;
    const name = this.request.bytes.toString("latin1", at + InHeader.bytes, end - 1);
    const folder = folders.get(name);
    if (!folder) return undefined;
    if (opcode === Opcode.lookup) return this.lookUp(folder, this.request.u32(at + InHeader.thread));
    if (rmdir(storageOf(folder.id)) < 0 && koffi.errno() === ENOTEMPTY) return ENOTEMPTY;
    folders.delete(name);
    if (folders.size === 0) this.byParent.delete(node);
    this.byNode.delete(folder.node);
    return undefined;
  }

  /** Sees the host's reply to that request before the kernel does. */
  notice(at: number, end: number, reply: Memory, replyAt: number): void {
    const opcode = this.request.u32(at + InHeader.opcode);
    if (opcode !== Opcode.lookup && opcode !== Opcode.mkdir) return;
    if (reply.u32(replyAt + OutHeader.length) !== OutHeader.bytes + EntryOut.bytes) return;
    const entryAt = replyAt + OutHeader.bytes;
    const attributesAt = entryAt + EntryOut.attributes;
    if (reply.u32(attributesAt + Attribute.uid) !== PLACEHOLDER_UID) return;

    reply.bytes.fill(0, entryAt + Timeouts.name, entryAt + Timeouts.end);
    reply.fields.setUint32(attributesAt + Attribute.uid, ENGINE_UID, true);
    const id = reply.u64(attributesAt + Attribute.size);
    const nameAt = at + InHeader.bytes + (opcode === Opcode.mkdir ? MKDIR_BYTES : 0);
    const folder: Folder = {
      name: this.request.bytes.toString("latin1", nameAt, end - 1),
      share: reply.u32(attributesAt + Attribute.gid),
      node: reply.u64(entryAt + EntryOut.node),
      id,
      entry: Buffer.from(reply.bytes.subarray(entryAt, entryAt + EntryOut.bytes)),
      mounted: false,
    };
    const parent = this.request.u64(at + InHeader.node);
    const folders = this.byParent.get(parent) ?? new Map<string, Folder>();
    this.byParent.set(parent, folders.set(folder.name, folder));
    this.byNode.set(folder.node, folder);
  }

  private lookUp(folder: Folder, thread: number): string | number {
    if (!isRemoving(thread)) {
      if (!folder.mounted && !makeStorage(folder)) return ENOSPC;
      folder.mounted ||= askToMount(this.mailbox, folder);
    } else if (folder.mounted) {
      // The kernel then looks again, and gets the bare placeholder.
      folder.mounted = false;
      return ENOENT;
    }
    // The hook goes by the owner, and lets a bare placeholder be removed.
    const { entry, mounted } = folder;
    entry.writeUInt32LE(mounted ? CACHE_SECONDS : 0, Timeouts.name);
    entry.writeUInt32LE(mounted ? PLACEHOLDER_UID : ENGINE_UID, EntryOut.attributes + Attribute.uid);
    return entry.toString("latin1");
  }
}

function makeStorage({ id, name }: Folder): boolean {
  const path = storageOf(id);
  try {
    if (mkdirSync(path, { recursive: true }) === undefined) return true;
    // pnpm puts its store in the repository only because that is a mount, so no project ignores it.
    if (name === ".pnpm-store") writeFileSync(`${path}/.gitignore`, "*\n");
    chownSync(path, ENGINE_UID, ENGINE_GID);
    chmodSync(path, OPEN_TO_ALL);
    return true;
  } catch {
    return false;
  }
}

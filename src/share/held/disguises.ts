import type { Attributes } from "../tree.ts";

const REMEMBERED = 20_000;

/**
 * When a held file goes to the host, or gives way to the host's equal one, the yard must not notice. A
 * program may have it open, and git in mid-rebase takes a new inode or time for an edit, and stops.
 */
export class Disguises {
  /** By the inode number on the host. */
  private readonly known = new Map<bigint, { onHost: Attributes; inYard: Attributes }>();

  add(onHost: Attributes, inYard: Attributes): void {
    this.known.delete(onHost.ino);
    this.known.set(onHost.ino, { onHost, inYard });
    const [oldest] = this.known.keys();
    if (oldest !== undefined && this.known.size > REMEMBERED) this.known.delete(oldest);
  }

  /** A file keeps its identity for as long as it lives, and the rest until somebody changes it. */
  apply(found: Attributes): Attributes {
    const disguise = this.known.size > 0 ? this.known.get(found.ino) : undefined;
    if (disguise?.onHost.dev !== found.dev || disguise.onHost.birthtimeNs !== found.birthtimeNs) return found;
    const { dev, ino, birthtimeNs, ctimeNs, mtimeNs, mode, uid, gid } = disguise.inYard;
    const isUntouched = found.ctimeNs === disguise.onHost.ctimeNs && found.size === disguise.onHost.size;
    return { ...found, dev, ino, birthtimeNs, ...(isUntouched && { ctimeNs, mtimeNs, mode, uid, gid }) };
  }
}

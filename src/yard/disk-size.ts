import { readAt } from "../host/files.ts";

/** Where a qcow2 header has the size that the VM sees, big-endian. */
const Capacity = { offset: 24, bytes: 8 };

/**
 * The size that a yard's disk gets at its next start, which is never less than it has.
 * @param recorded The size of its file system. After a growth that failed or was cut short, the disk is larger,
 * and the file system may have taken a part of that.
 */
export function nextDiskBytes(disk: string, recorded: number, wanted: number): number {
  if (wanted <= recorded) return recorded;
  return Math.max(wanted, Number(readAt(disk, Capacity.offset, Capacity.bytes).readBigUInt64BE()));
}

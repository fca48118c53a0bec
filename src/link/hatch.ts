/**
 * The hatch is a small disk in the host's memory. A port carries a page at a time, so a long message is put
 * here instead, and the port says where it is. It holds nothing that is needed once it has been read.
 */
const MEBIBYTE = 1 << 20;

export const HatchRegion = {
  shareRequest: { at: 0, bytes: 2 * MEBIBYTE },
  shareReply: { at: 2 * MEBIBYTE, bytes: 3 * MEBIBYTE },
  downloads: { at: 5 * MEBIBYTE, bytes: 3 * MEBIBYTE },
} as const;
export const HATCH_BYTES = HatchRegion.downloads.at + HatchRegion.downloads.bytes;

/** A shorter message is quicker by its port. */
export const MIN_HATCHED_BYTES = 32 << 10;

/** Where a message lies in its region. */
export const Pointer = { start: 0, length: 4, bytes: 8 } as const;

export function encodePointer(start: number, length: number): Buffer {
  const pointer = Buffer.allocUnsafe(Pointer.bytes);
  pointer.writeUInt32LE(start, Pointer.start);
  pointer.writeUInt32LE(length, Pointer.length);
  return pointer;
}

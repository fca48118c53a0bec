import { HatchRegion } from "./hatch.ts";

/**
 * The `share` port. The guest sends FUSE requests as its kernel wrote them. For each that needs a reply
 * the host sends an envelope: this header, the FUSE reply, then hints, each padded to eight bytes.
 */
export const Envelope = { length: 0, flags: 4, bytes: 8 } as const;
export const MAX_ENVELOPE_BYTES = HatchRegion.shareReply.bytes;

/** A request with this opcode, which FUSE lacks, has a pointer into the hatch for its body. The real one is there. */
export const POINTER_OPCODE = 0xffff;

export const EnvelopeFlag = {
  /** The hints of earlier envelopes are no longer true. */
  dropHints: 1,
  /** The file changed since the kernel last saw its size, so the kernel must not cut this read short. */
  staleAttributes: 2,
  /** Only this header is on the port. The envelope, of this length, is at the start of its region of the hatch. */
  inHatch: 4,
  /** The request in the hatch was not read. */
  sendAgain: 8,
} as const;

/** A hint lets the relay answer a later request about a node without asking the host. */
export const HintHeader = { kind: 0, length: 4, node: 8, bytes: 16 } as const;

export const Hint = {
  /** The reply to the next GETATTR, or nothing. Either way it ends earlier hints of attributes and contents. */
  attributes: 1,
  /** The whole of a small file. */
  contents: 2,
  /** Every name in a folder, with slashes between. Any other name is absent. */
  names: 3,
  nameAdded: 4,
  nameRemoved: 5,
  /** The offset at which the listing in this reply has no more entries. */
  listingEnd: 6,
  /** Earlier hints about the node are no longer true. */
  stale: 7,
} as const;

/** How long the kernel keeps what the host will tell it to drop. */
export const CACHE_SECONDS = 24 * 60 * 60;

/** A folder with this owner stands for one on the VM's disk, which the guest mounts over it. */
export const PLACEHOLDER_UID = 0xfffffff0;

/**
 * The kernel tells a watcher only of what is done through its own mount. So the guest repeats each of the
 * host's changes, and the host acknowledges without acting. A request is marked as part of the nth replay
 * of a batch by having this group id plus n, which is outside every container's range.
 */
export const REPLAY_GID = 0xffffff00;
export const MAX_REPLAYS = 16;

/** A name in a folder. Names and paths have one character for each byte. */
export interface ReplayPlace {
  share: number;
  /** The folder's path from the share's root, and its node. */
  folder: string;
  node: number;
  name: string;
}

export type Replay = { isFolder: boolean; at: ReplayPlace } & (
  | { kind: "create" | "remove" | "write" | "touch" }
  | { kind: "rename"; to: ReplayPlace }
);

/** It also ends the relay's hints about that node or folder, or all of them if it names the root. */
export type Invalidation =
  [what: "attributes" | "contents", node: number] | [what: "name", folder: number, name: string];

/**
 * The `share-notify` port carries frames (see frames.ts). The host sends one order at a time, as JSON,
 * and the guest answers with an `OrderAnswer`, whose payload says why if it failed. The fields are done in this order.
 */
export interface Order {
  /** The path of each share. The nth is the entry named n in the file system's root. */
  mount?: string[];
  invalidate?: Invalidation[];
  replay?: Replay[];
  /** Folders to list, which has the kernel learn many names with each request. */
  list?: { share: number; folder: string; pages: number }[];
  /** Have the kernel forget the files that nothing is using. */
  shrink?: boolean;
  /** Answer only once the writes that the kernel has queued have reached the host. */
  flush?: boolean;
  /** Find out whether anything is watching the shares. It takes as long as dozens of replays. */
  lookForWatchers?: boolean;
}

export const OrderAnswer = { done: 0, doneAndNobodyWatches: 1 } as const;

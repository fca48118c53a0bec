/** What host and guest say to each other on the `net` port, and the addresses that both rely on. */

/** Allowed names get addresses from this /16. It is part of a range set aside for benchmarks (RFC 2544). */
export const SYNTHETIC_PREFIX = "198.19";

export const RESOLVER_ADDRESS = "198.18.0.53";
export const MAX_QUERY_BYTES = 512;

/** The guest says how much it has read whenever that is this much more. */
export const PROGRESS_BYTES = 128 << 10;

/** A frame of this kind, which is not a channel's, has a pointer to other frames in the hatch. */
export const POINTER_KIND = 0xff;

/** Where the box and every container find the files that follow from the host's settings. */
export const SETTINGS_DIR = "/run/host-settings";

/** The certificates to trust, among those files, when Debian's are not enough. */
export const BUNDLE_FILE = "ca.pem";

/** What the guest opens a channel with. `tile` names the tile on whose behalf it asks. */
export type FromGuest =
  /** A DNS query in base64. The host writes the reply, if there is one, and ends. */
  | { query: string; tile?: string }
  /** A TCP connection that was caught on its way to this address. */
  | { address: string; port: number; tile?: string }
  /** Its notes each say how many more bytes the guest has read from the port and the hatch. */
  | { progress: true };

/** Opens a channel to a TCP port on the VM's loopback, or on a tile's. */
export interface Inbound {
  name: "inbound";
  params: { port: number; tile?: string };
}

/** The calls that the guest answers. */
export interface NetCalls {
  settings: GuestSettings;
  /** The host has its rules. Until then, lookups and connections wait in the guest's kernel. */
  begin: undefined;
  /** They wait again, until the next `begin`. That may come from another supervisor. */
  pause: undefined;
  /** Serves a tile's network from now on, in place of any earlier one of that name. */
  joinTile: TileNetwork;
  leaveTile: { tile: string };
}

export interface TileNetwork {
  tile: string;
  slot: number;
  /** It is in the VM's own network namespace. */
  shared: boolean;
  /** Its lookups and connections go to the gateway. Without that, it only takes connections from the host. */
  outbound: boolean;
}

export interface GuestSettings {
  /** The contents of SETTINGS_DIR, by file name. */
  files: Record<string, string>;
  /** Variables for every container and build step. Their values are plain paths. */
  env: Record<string, string>;
  /** A registries.conf drop-in. */
  registries: string;
}

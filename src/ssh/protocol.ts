import type { AuthContext, ParsedKey, ServerChannel } from "ssh2";

/** What any server on ssh2 needs. The devbox tile bundles this file too, so it imports nothing of the host's. */

export type Stream = "stdout" | "stderr";

/** ssh2 keeps a write that had to wait, and sends it again if the channel's other stream has to wait later. */
const NOTHING_WAITING = { _chunk: null, _chunkcb: null, _chunkErr: null, _chunkcbErr: null };

/** Resolves once the client has had room for it. Only one write may be waiting on a channel. */
export function write(channel: ServerChannel, stream: Stream, bytes: Buffer | string): Promise<unknown> {
  Object.assign(channel, NOTHING_WAITING);
  return new Promise((resolve) => channel[stream].write(bytes, resolve));
}

/** With no signature the client only asks whether the key would do, and accepting that lets nobody in. */
export function isOwner(attempt: AuthContext, keys: ParsedKey[]): boolean {
  if (attempt.method !== "publickey") return false;
  const { key, signature, blob, hashAlgo } = attempt;
  const owners = keys.find((each) => each.getPublicSSH().equals(key.data));
  if (!owners || !signature) return owners !== undefined;
  return blob !== undefined && owners.verify(blob, signature, hashAlgo) === true;
}

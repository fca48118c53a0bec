import { type ParsedKey, utils } from "ssh2";

/** Reads an authorized_keys file. A line that it cannot honour in full, as one with options, is an error. */
export function parseOwnerKeys(text: string): ParsedKey[] {
  const keys = text.split("\n").flatMap((raw, index) => {
    const line = raw.trim();
    if (line === "" || line.startsWith("#")) return [];
    const key = utils.parseKey(line);
    if (!(key instanceof Error)) return [key];
    throw new Error(
      `line ${index + 1} of authorized_keys is not an Ed25519, ECDSA or RSA public key with no options`,
    );
  });
  if (keys.length === 0) throw new Error("authorized_keys has no key");
  return keys;
}

import { isIP } from "node:net";

const LABEL = /^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$/;
const MAX_NAME_LENGTH = 253;
/** The C library reads "127.1", "0x7f.1" and "2130706433" as addresses, so they are no names. */
const NUMBER = /^(\d+|0x[0-9a-f]*)$/;

/**
 * The one spelling of a host in which it is checked, logged and dialled: an IPv4 address, or a name in
 * lower-case ASCII with no final dot. Undefined for anything else.
 */
export function canonicalHost(text: string): string | undefined {
  if (isIP(text) === 4) return text;
  if (text.length > MAX_NAME_LENGTH + 1 || !/^[\w.-]+$/.test(text)) return undefined;
  const name = text.toLowerCase().replace(/\.$/, "");
  const labels = name.split(".");
  if (!labels.every((label) => LABEL.test(label)) || NUMBER.test(labels.at(-1) ?? "")) return undefined;
  return name.length <= MAX_NAME_LENGTH ? name : undefined;
}

/** `*.example.com` covers every name below example.com, at any depth, and not example.com itself. */
export function covers(pattern: string, host: string): boolean {
  return pattern.startsWith("*.") ? host.endsWith(pattern.slice(1)) : pattern === host;
}

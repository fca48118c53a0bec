import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { structuredPatch } from "diff";
import { escapeText } from "../../host/text.ts";

/** Nobody reads more, so a larger file is named by its size and hash. */
export const SHOWN_BYTES = 256 * 2 ** 10;

const CONTEXT_LINES = 3;
const MOST_EDITS = 2000;

/** Latin-1 would show other letters than the bytes mean, and U+FFFD would show different bytes alike. */
export function readable(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

const summarise = (bytes: Buffer) =>
  bytes.length === 0
    ? ""
    : `(${bytes.length} bytes, SHA-256 ${createHash("sha256").update(bytes).digest("hex")})\n`;

const marked = (mark: string, text: string) =>
  text.match(/[^\n]*\n|[^\n]+/g)?.map((line) => mark + line.replace(/\n$/, "")) ?? [];

/** A unified diff without its file header, safe for a terminal. Every line starts with a mark of ours. */
export function diffText(before: Buffer, after: Buffer): string {
  const show = (bytes: Buffer) => (bytes.length > SHOWN_BYTES ? summarise(bytes) : readable(bytes));
  return diffStrings(show(before), show(after));
}

/** The same for texts of any size. Past a number of edits, finding the fewest takes too long: all is shown. */
export function diffStrings(from: string, to: string): string {
  const patch = structuredPatch("", "", from, to, "", "", {
    context: CONTEXT_LINES,
    maxEditLength: MOST_EDITS,
  });
  const lines = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]) ?? [...marked("-", from), ...marked("+", to)];
  return escapeText(lines.join("\n"));
}

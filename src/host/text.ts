/** Control characters, line separators, and the invisible marks that reorder or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

function spellOut(character: string): string {
  const code = (character.codePointAt(0) ?? 0).toString(16);
  return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u{${code}}`;
}

/** Makes a name or a message safe to show inside one line of a terminal. */
export function escapeLine(text: string): string {
  return text.replace(UNPRINTABLE, spellOut);
}

/** Like `escapeLine`, but keeps line feeds and tabs. */
export function escapeText(text: string): string {
  return text.replace(UNPRINTABLE, (found) => (found === "\n" || found === "\t" ? found : spellOut(found)));
}

/** Quotes a word for a command that the user is invited to paste into a shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB"];

/** In powers of 1024, as sizes are written in `pinfold.toml`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

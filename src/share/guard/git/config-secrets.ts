import { KNOWN_TOKEN } from "../policy/credentials.ts";
import { type ConfigLine, formatEntry, formatHeader, parseConfig } from "./config-syntax.ts";

const SECRET_NAME = /extraheader|cookiefile|askpass|token|secret|passw|pass$|passphrase|api-?key|^sslkey$/;
const SECRET_VALUE = /authorization:|bearer |sshpass|(?:password|passwd|token|secret)=/i;
/** A comment can be a setting that was switched off, or a token kept for later. */
const SUSPECT_REMARK = /[=@:]|[\w+/-]{20}/;

const USER_INFO = /(:\/\/)([^/\s]*)@/g;
const SSH_URL = /^(?:git\+)?ssh(?:\+git)?:/i;

function withoutCredentials(text: string, name = ""): string {
  // In an SSH address the user's name is no secret, and is needed. Over HTTP it is often the token.
  const keep = (userInfo: string) => (SSH_URL.test(text) ? `${userInfo.split(":")[0]}@` : "");
  const bare = text.replace(USER_INFO, (_all, slashes, userInfo) => slashes + keep(userInfo));
  if (name === "proxy") return bare.replace(/^[^/]*@/, "");
  return /^https?:\/\//i.test(bare) ? bare.replace(/\?.*/s, "") : bare;
}

/** What the yard gets in place of a line, if anything. */
function shownLine(line: ConfigLine): ConfigLine | undefined {
  const subsection = line.subsection && withoutCredentials(line.subsection);
  const shown = { ...line, subsection, value: withoutCredentials(line.value, line.name) };
  if (line.section === "credential") return undefined;
  if (line.kind === "remark") return SUSPECT_REMARK.test(line.text) ? undefined : shown;
  if (line.kind === "header") {
    return subsection === line.subsection ? shown : { ...shown, text: formatHeader(shown) };
  }
  if (SECRET_NAME.test(line.name) || SECRET_VALUE.test(shown.value)) return undefined;
  const isBranchName = line.section === "branch" && line.name === "merge";
  if (!isBranchName && KNOWN_TOKEN.test(shown.value)) return undefined;
  const comment = /[#;].*/s.exec(line.text)?.[0] ?? "";
  return shown.value === line.value && !SUSPECT_REMARK.test(comment)
    ? shown
    : { ...shown, text: formatEntry(shown) };
}

/** A git config without its credentials. All texts have one character for each byte. */
export function sanitiseConfig(text: string): string {
  return parseConfig(text)
    .map((line) => shownLine(line)?.text ?? "")
    .join("");
}

/** A line that the yard saw, with the lines of its section that followed it unseen. */
interface Original {
  line: ConfigLine;
  unseen: ConfigLine[];
}

const identify = ({ kind, section, subsection, name, value, text }: ConfigLine) =>
  // A renamed remote keeps the credentials in its address.
  JSON.stringify([kind, section, kind === "entry" && section === "remote" ? "" : subsection, name, value]) +
  (kind === "remark" ? text : "");

const endLine = (text: string) => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

function underOwnHeaders(lines: ConfigLine[]): string {
  let header = "";
  return lines
    .map((line) => {
      const previous = header;
      if (line.kind !== "remark") header = formatHeader(line);
      return (header === previous ? "" : header) + (line.kind === "header" ? "" : endLine(line.text));
    })
    .join("");
}

/**
 * Puts the host's credentials back into the yard's edit of a sanitised config. Each returns only to the
 * section or the address that had it, so the yard cannot aim one at a server of its choice.
 */
export function restoreConfig(host: string, edited: string): string {
  const originals = new Map<string, Original[]>();
  const homeless: ConfigLine[] = [];
  let last: Original | undefined;
  for (const line of parseConfig(host)) {
    const shown = shownLine(line);
    if (shown) {
      last = { line, unseen: [] };
      originals.set(identify(shown), [...(originals.get(identify(shown)) ?? []), last]);
    } else if (last && formatHeader(last.line) === formatHeader(line)) {
      last.unseen.push(line);
    } else {
      homeless.push(line);
    }
  }

  let restored = "";
  let header = "";
  for (const line of parseConfig(edited)) {
    const candidates = originals.get(identify(line)) ?? [];
    const sameSection = candidates.findIndex((original) => formatHeader(original.line) === header);
    const [original] = candidates.splice(Math.max(sameSection, 0), 1);
    const wasChanged = original && shownLine(original.line)?.text !== original.line.text;
    const chosen = wasChanged ? original.line : line;
    if (line.kind === "header" || line.section === "") header = formatHeader(chosen);
    restored += wasChanged ? endLine(chosen.text) : line.text;
    if (!original?.unseen.length) continue;
    if (formatHeader(original.line) === header && /(?<!\\\r?)\n$/.test(restored)) {
      restored += original.unseen.map(({ text }) => endLine(text)).join("");
    } else {
      homeless.push(...original.unseen);
    }
  }

  homeless.push(...[...originals.values()].flat().flatMap(({ unseen }) => unseen));
  // The empty line ends a last value that the yard continued with a backslash.
  return homeless.length === 0 ? restored : `${endLine(restored)}\n${underOwnHeaders(homeless)}`;
}

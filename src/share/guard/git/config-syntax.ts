/** One piece of a git config file. Joined, the pieces' texts are the file. */
export interface ConfigLine {
  /** A `remark` is a comment, an empty line, or something that git would refuse. */
  kind: "header" | "entry" | "remark";
  text: string;
  /** In lower case. */
  section: string;
  subsection: string | undefined;
  /** In lower case. Empty unless this is an entry. */
  name: string;
  value: string;
}

const HEADER = /(?:\xef\xbb\xbf)?[ \t\r]*\[([\w.-]+)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\](?:[ \t\r]*\n)?/y;
const NAME = /[ \t\r]*([A-Za-z][A-Za-z0-9-]*)[ \t]*(?:=|(?=\r?\n|$))/y;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b" };

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

const endOfLine = (text: string, from: number) => text.indexOf("\n", from) + 1 || text.length;

function readValue(text: string, start: number): { value: string; end: number } {
  let value = "";
  let quoted = false;
  let at = start;
  for (; at < text.length && text[at] !== "\n"; at++) {
    const character = text.charAt(at);
    if (!quoted && (character === "#" || character === ";")) break;
    if (character === '"') {
      quoted = !quoted;
    } else if (character === "\\") {
      at += text.startsWith("\r\n", at + 1) ? 2 : 1;
      const escaped = text.charAt(at);
      if (escaped !== "\n") value += ESCAPES[escaped] ?? escaped;
    } else {
      value += character;
    }
  }
  return {
    value: value.replace(/^[ \t\r]+/, "").replace(/(?<![ \t\r])[ \t\r]+$/, ""),
    end: endOfLine(text, at),
  };
}

/** @param text One character for each byte. */
export function parseConfig(text: string): ConfigLine[] {
  const lines: ConfigLine[] = [];
  let scope: Pick<ConfigLine, "section" | "subsection"> = { section: "", subsection: undefined };
  for (let at = 0; at < text.length; ) {
    const header = matchAt(HEADER, text, at);
    const entry = header ? null : matchAt(NAME, text, at);
    let line: ConfigLine;
    if (header) {
      const [section = "", ...dotted] = (header[1] ?? "").toLowerCase().split(".");
      scope = { section, subsection: header[2]?.replace(/\\(.)/gs, "$1") ?? (dotted.join(".") || undefined) };
      line = { ...scope, kind: "header", text: header[0], name: "", value: "" };
    } else if (entry) {
      const { value, end } = readValue(text, at + entry[0].length);
      line = {
        ...scope,
        kind: "entry",
        text: text.slice(at, end),
        name: (entry[1] ?? "").toLowerCase(),
        value,
      };
    } else {
      const remark = text.slice(at, endOfLine(text, at));
      // If git reads this as a header after all, what follows is no longer in the last section.
      if (remark.trimStart().startsWith("[")) scope = { section: "", subsection: undefined };
      line = { ...scope, kind: "remark", text: remark, name: "", value: "" };
    }
    lines.push(line);
    at += line.text.length;
  }
  return lines;
}

const quote = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export function formatHeader({ section, subsection }: ConfigLine): string {
  return subsection === undefined ? `[${section}]\n` : `[${section} ${quote(subsection)}]\n`;
}

export function formatEntry({ name, value }: ConfigLine): string {
  return `\t${name} = ${/^[^\s"\\#;]+$/.test(value) ? value : quote(value)}\n`;
}

import { diffStrings } from "../../share/held/diff-text.ts";
import { styled } from "./output.ts";

const COLOURS = { "+": "green", "-": "red", "@": "cyan" } as const;

/** Colours a line of a unified diff, which is escaped already. */
export function paintLine(line: string, stream: NodeJS.WriteStream): string {
  const colour = COLOURS[line[0] as keyof typeof COLOURS];
  return colour ? styled(colour, line, stream) : line;
}

/** The hunks of a unified diff, escaped, and coloured for `stream`. */
export function renderPatch(before: string, after: string, stream: NodeJS.WriteStream): string {
  const lines = diffStrings(before, after).split("\n").filter(Boolean);
  return lines.map((line) => `${paintLine(line, stream)}\n`).join("");
}

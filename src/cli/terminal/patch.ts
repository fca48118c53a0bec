import { diffStrings } from "../../share/held/diff-text.ts";
import { styled } from "./output.ts";

const COLOURS = { "+": "green", "-": "red", "@": "cyan" } as const;

/** The hunks of a unified diff, escaped, and coloured for `stream`. */
export function renderPatch(before: string, after: string, stream: NodeJS.WriteStream): string {
  const lines = diffStrings(before, after).split("\n").filter(Boolean);
  const render = (line: string) => {
    const colour = COLOURS[line[0] as keyof typeof COLOURS];
    return colour ? styled(colour, line, stream) : line;
  };
  return lines.map((line) => `${render(line)}\n`).join("");
}

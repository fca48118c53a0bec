import { structuredPatch } from "diff";
import { escapeText } from "../../host/text.ts";
import { styled } from "./output.ts";

const COLOURS = { "+": "green", "-": "red", "@": "cyan" } as const;

/** The hunks of a unified diff, escaped, and coloured for `stream`. */
export function renderPatch(before: string, after: string, stream: NodeJS.WriteStream): string {
  const lines = structuredPatch("", "", before, after).hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  const render = (line: string) => {
    const colour = COLOURS[line[0] as keyof typeof COLOURS];
    return colour ? styled(colour, escapeText(line), stream) : escapeText(line);
  };
  return lines.map((line) => `${render(line)}\n`).join("");
}

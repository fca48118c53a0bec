import { stripVTControlCharacters, styleText } from "node:util";
import { escapeLine, escapeText } from "../../host/text.ts";

/** The options that every verb has. */
export interface CommonOptions {
  json?: boolean;
  yes?: boolean;
}

type Style = Parameters<typeof styleText>[0];

export function styled(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text, { stream }) : text;
}

/** JSON leaves some characters as they are that a terminal would act on. */
export function printJson(value: unknown): void {
  const escaped = JSON.stringify(value).replace(
    /[\u007f-\u009f\u200b-\u200f\u2028-\u202e\u2066-\u2069]/g,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  console.log(escaped);
}

/** Aligns columns. Every cell is escaped. */
export function printTable(rows: string[][], stream: NodeJS.WriteStream = process.stdout): void {
  const cells = rows.map((row) => row.map(escapeLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  for (const row of cells) {
    const padded = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    stream.write(`${padded.join("  ").trimEnd()}\n`);
  }
}

/** Indented, so that nothing from the VM passes for a line of ours. */
export function showYardLine(line: string): void {
  process.stderr.write(`  ${escapeText(stripVTControlCharacters(line))}\n`);
}

/** One line for the user, beside the results. */
export function notice(text: string): void {
  process.stderr.write(`${styled("yellow", "pinfold:", process.stderr)} ${escapeLine(text)}\n`);
}

/** Later lines are indented, so that text from elsewhere cannot pass for a line of ours. */
export function printFailure(message: string, fix?: string): void {
  const text = escapeText(fix ? `${message}\n${fix}` : message).replaceAll("\n", "\n  ");
  process.stderr.write(`${styled("red", "pinfold:", process.stderr)} ${text}\n`);
}

const STATUS_COLOURS = { pass: "green", warn: "yellow", fail: "red" } as const;

export function printFindings(
  findings: { id: string; status: keyof typeof STATUS_COLOURS; evidence: string; fix?: string }[],
): void {
  const width = Math.max(...findings.map(({ id }) => id.length));
  for (const { id, status, evidence, fix } of findings) {
    console.log(
      `${styled(STATUS_COLOURS[status], status.toUpperCase())}  ${id.padEnd(width)}  ${escapeLine(evidence)}`,
    );
    if (fix && status !== "pass") console.log(`      ${"".padEnd(width)}  ${escapeLine(fix)}`);
  }
}

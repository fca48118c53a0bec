import type { Account } from "../../agents/session.ts";
import { shellQuote } from "../../host/text.ts";
import { describeCounts, totalOf } from "../../share/journal/wording.ts";
import { changeRows, shownPath } from "./changes.ts";
import { notice, printTable } from "./output.ts";

const MAX_ROWS = 20;

function printSome(rows: string[][]): void {
  const more = rows.length > MAX_ROWS ? [["…"]] : [];
  const indented = [...rows.slice(0, MAX_ROWS), ...more].map((row) => ["", ...row]);
  printTable(indented, process.stderr);
}

/**
 * On stderr, since stdout is the agent's.
 * @param notices What the yard said as the command ended.
 */
export function printAccount(account: Account, notices: string[], worktree: string | undefined): void {
  const { checkpoint, counts, changes, held, advice } = account;
  notice(`Since checkpoint ${checkpoint}: ${describeCounts(counts)}.`);
  printSome(changeRows(changes));
  if (totalOf(counts) > 0) {
    // Other agents may be at work in other worktrees.
    const where = `${checkpoint}${worktree ? ` ${shellQuote(shownPath(worktree))}` : ""}`;
    notice(
      `See them with \`pinfold diff --since ${where}\`, or go back with \`pinfold undo --to ${where}\`.`,
    );
  }
  if (held.length > 0) notice("Held, so the host has not seen it:");
  printSome(held.map(({ action, path, reason }) => [action, shownPath(path), reason]));
  for (const line of new Set([...notices, ...advice])) notice(line);
  if (held.length === 0 || advice.length === 0) {
    const nothing = [held.length === 0 && "is held", advice.length === 0 && "was denied"].filter(Boolean);
    notice(`Nothing ${nothing.join(", and nothing ")}.`);
  }
}

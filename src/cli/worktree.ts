import { escapeLine } from "../host/text.ts";
import { runInBox } from "../yard/box-command.ts";
import { locateYard } from "../yard/locate.ts";
import type { Yard } from "../yard/paths.ts";
import { addWorktree, listWorktrees, type RunInBox, removeWorktree } from "../yard/worktrees.ts";
import { enterYard } from "./enter.ts";
import { type CommonOptions, notice, printJson, printTable, showYardLine } from "./terminal/output.ts";

const SHORT_HASH = 10;

/** Git gets no input: stdin is left for the agent that may follow. */
export const runnerFor =
  (yard: Yard, options: CommonOptions): RunInBox =>
  async (argv) => {
    using supervisor = await enterYard(yard, options);
    const handlers = { stdout: showYardLine, stderr: showYardLine, notice };
    return await runInBox(supervisor, { argv, cwd: yard.repository, env: {} }, handlers);
  };

export async function add(branch: string, start: string | undefined, options: CommonOptions): Promise<void> {
  const yard = locateYard();
  const worktree = await addWorktree(yard, branch, start, runnerFor(yard, options));
  if (options.json) printJson(worktree);
  else console.log(escapeLine(worktree.path));
}

export function ls(options: CommonOptions): void {
  const worktrees = listWorktrees(locateYard());
  const rows = worktrees.map(({ path, branch, head, shared, missing }) => [
    path,
    branch ?? `(detached at ${head?.slice(0, SHORT_HASH)})`,
    missing ? "its folder is gone" : shared ? "" : "outside the worktrees root",
  ]);
  if (options.json) printJson(worktrees);
  else printTable(rows);
}

export async function rm(name: string, options: CommonOptions): Promise<void> {
  const yard = locateYard();
  const result = await removeWorktree(yard, name, runnerFor(yard, options));
  if (options.json) printJson(result);
  else console.log(`Removed the worktree ${escapeLine(result.path)}.`);
  if (result.leftOver)
    notice("Its folder remains, with files of the host's that the yard cannot see or delete.");
}

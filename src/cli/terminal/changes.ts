import { relative } from "node:path";
import { escapeLine } from "../../host/text.ts";
import type { Counts } from "../../share/journal/checkpoint.ts";
import type { ChangeReport, CheckpointReport } from "../../share/journal/reports.ts";

/** How `diff`, `undo` and `checkpoint` put the journal into words. */

const GIT_FOLDER = /^(.*?\/\.git)\//;
const OBSTACLES = {
  "host-edit": "edited on the host since",
  guarded: "it is guarded now, and the yard may have written the earlier version",
  incomplete: "it was too large to be kept whole, and the rest of it has changed since",
};

/** Read now, because an undo may remove the folder. */
const here = process.cwd();

export const shownPath = (path: string) => relative(here, path) || ".";

export const totalOf = ({ added, modified, deleted }: Counts) => added + modified + deleted;

export function describeCounts({ added, modified, deleted }: Counts): string {
  const parts = Object.entries({ added, modified, deleted }).filter(([, count]) => count > 0);
  return parts.map(([what, count]) => `${count} ${what}`).join(", ") || "no changes";
}

export function describeCause({ name, command, undoTo }: CheckpointReport): string {
  if (name !== undefined) return `named ${name}`;
  if (undoTo !== undefined) return `before an undo to ${undoTo}`;
  return command === undefined ? "between commands" : `before \`${command}\``;
}

export const describeCheckpoint = (checkpoint: CheckpointReport) =>
  escapeLine(`checkpoint ${checkpoint.id} (${describeCause(checkpoint)})`);

function remarkOn({ failure, obstacle, hostEdit }: ChangeReport): string {
  if (failure !== undefined) return failure;
  if (obstacle) return OBSTACLES[obstacle];
  if (hostEdit === "between") return "going by the version that the host saved in between";
  return hostEdit ? OBSTACLES["host-edit"] : "";
}

/** One row a change, and one for all that is unremarkable in each git folder. */
export function changeRows(changes: ChangeReport[], verbs: Record<keyof Counts, string>): string[][] {
  const inGitFolders = new Map<string, number>();
  const rows = changes.flatMap((change) => {
    const gitFolder = remarkOn(change) ? undefined : GIT_FOLDER.exec(change.path)?.[1];
    if (gitFolder !== undefined) inGitFolders.set(gitFolder, (inGitFolders.get(gitFolder) ?? 0) + 1);
    const slash = (change.now ?? change.before)?.kind === "folder" ? "/" : "";
    return gitFolder ? [] : [[verbs[change.change], shownPath(change.path) + slash, remarkOn(change)]];
  });
  const folderRows = [...inGitFolders].map(([folder, count]) => [
    verbs.modified,
    `${shownPath(folder)}/`,
    `${count} inside`,
  ]);
  return [...folderRows, ...rows];
}

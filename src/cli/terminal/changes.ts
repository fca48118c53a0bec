import { relative } from "node:path";
import { escapeLine } from "../../host/text.ts";
import type { Counts } from "../../share/journal/checkpoint.ts";
import type { ChangeReport, HeldReport } from "../../share/journal/reports.ts";
import { gitFolderOf, remarkOn } from "../../share/journal/wording.ts";

/** Read now, because an undo may remove the folder. */
const here = process.cwd();

export const shownPath = (path: string) => relative(here, path) || ".";

const VERBS: Record<keyof Counts, string> = { added: "added", modified: "modified", deleted: "deleted" };

/** One row a change, and one for all that is unremarkable in each git folder. */
export function changeRows(changes: ChangeReport[], verbs = VERBS): string[][] {
  const inGitFolders = new Map<string, number>();
  const rows = changes.flatMap((change) => {
    const gitFolder = gitFolderOf(change);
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

/** @param goFurther The command that takes a checkpoint, such as `pinfold undo --to`. */
export function heldLines({ count, paths, dropped, earlier }: HeldReport, goFurther: string): string[] {
  const names = escapeLine(paths.map(shownPath).join(", ")) + (count > paths.length ? " and more" : "");
  const lines = dropped > 0 ? [`Took back ${dropped} held ${dropped === 1 ? "deletion" : "deletions"}.`] : [];
  if (count === 0) return lines;
  return [
    ...lines,
    `The yard's latest changes are held, and never reached the host: ${names}.`,
    "`pinfold review` shows them, and `pinfold review discard PATH` drops them.",
    ...(earlier === null ? [] : [`For the changes before them: ${goFurther} ${earlier}`]),
  ];
}

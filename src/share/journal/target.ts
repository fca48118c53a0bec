import { PinfoldError } from "../../host/errors.ts";
import { escapeLine } from "../../host/text.ts";
import { isWithin } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import type { Header } from "./checkpoint.ts";
import { isBookkeeping } from "./git-folders.ts";
import { History } from "./history.ts";
import type { Journal } from "./journal.ts";

/** Which checkpoint `diff` and `undo` go back to. */

export const selects = (paths: BytePath[] | undefined, path: BytePath) =>
  paths === undefined || paths.some((top) => isWithin(path, top));

export function checkpointCalled(journal: Journal, word: string): Header {
  const found = journal.store.headers.findLast(({ id, name }) => name === word || String(id) === word);
  if (found) return found;
  throw new PinfoldError(
    `There is no checkpoint ${escapeLine(word)}.`,
    "`pinfold checkpoint ls` lists them.",
  );
}

/** The start of the latest step that left a change to these paths which has not been undone. */
export function latestChange(
  journal: Journal,
  shares: BytePath[],
  paths: BytePath[] | undefined,
  force: boolean,
): History | undefined {
  const { headers } = journal.store;
  const undos: NonNullable<Header["undo"]>[] = [];
  const steps = headers.filter((header, index) => header.step !== headers[index - 1]?.step);
  for (const start of steps.reverse()) {
    if (start.undo) {
      // An undo that was itself undone no longer counts.
      if (!undos.some(({ to, paths }) => to <= start.id && !paths)) undos.push(start.undo);
      continue;
    }
    // A later undo went back past this step, so that its paths differ from here and are still not to be redone.
    const past = undos.filter(({ to }) => to < start.id);
    const isOpen = (path: BytePath) =>
      selects(paths, path) && !past.some((undo) => selects(undo.paths, path));
    if (past.some((undo) => !undo.paths) || !mayHaveChanged(journal, start.step, isOpen)) continue;
    const history = new History(journal, start, shares);
    const counts = history
      .changes(isOpen, force)
      .some(
        (change) =>
          change.first.step === start.step &&
          !change.undone &&
          (paths?.includes(change.path) || !isBookkeeping(change, journal.around.disk)),
      );
    if (counts) return history;
  }
  return undefined;
}

/** Spares the reading of all later checkpoints for a step that cannot be the one. */
function mayHaveChanged(journal: Journal, step: number, isOpen: (path: BytePath) => boolean): boolean {
  return journal.store.headers.some((header) => {
    if (header.step !== step) return false;
    const { paths, files } = journal.read(header);
    return [...paths.keys()].some(isOpen) || [...files.values()].some((file) => file.elsewhere);
  });
}

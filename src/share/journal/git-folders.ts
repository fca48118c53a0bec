import { isFolder, isWithin, walk } from "../identity.ts";
import type { BytePath, Tree } from "../tree.ts";
import type { Change, History } from "./history.ts";

/** What an undo has to know about git. */

const INDEX = /\/\.git\/(?:(?:worktrees|modules)\/.+\/)?index$/;
const OBJECT =
  /^(.*?\.git(?:\/modules\/.+?)?)\/objects\/(?:[0-9a-f]{2}(?:\/[0-9a-f]+)?|pack(?:\/pack-[0-9a-f]+\.\w+)?)$/;
const MAX_INDEX_BYTES = 256 << 20;
const NS_PER_MS = 1_000_000n;

/** The git folder whose store this change added an object to. */
function storeOf({ path, wanted }: Change): BytePath | undefined {
  return wanted.before.kind === "absent" ? OBJECT.exec(path)?.[1] : undefined;
}

/** Whether nothing that the user could notice has changed: `git status` rewrites the index, for one. */
export function isBookkeeping(change: Change, disk: Tree): boolean {
  return storeOf(change) !== undefined || isRefreshedIndex(change, disk);
}

export function isRefreshedIndex({ path, file, now, found }: Change, disk: Tree): boolean {
  if (!INDEX.test(path) || !file?.available || now.kind !== "file" || !found) return false;
  if (Math.max(Number(found.size), file.stamp.size) > MAX_INDEX_BYTES) return false;
  return true;
}

/**
 * The new git objects that must stay. A commit or a branch made on the host may rest on them, and so may
 * whatever a partial undo leaves. They do no harm, and `git gc` collects those that nothing needs.
 */
export function objectsToKeep(
  changes: Change[],
  history: History,
  disk: Tree,
  isWhollyUndone: (gitFolder: BytePath) => boolean,
): Set<Change> {
  const mayShrink = new Map<BytePath, boolean>();
  return new Set(
    changes.filter((change) => {
      const folder = storeOf(change);
      if (folder === undefined) return false;
      if (!mayShrink.has(folder))
        mayShrink.set(folder, isWhollyUndone(folder) && !hostUsed(folder, history, disk));
      return !mayShrink.get(folder);
    }),
  );
}

function hostUsed(gitFolder: BytePath, history: History, disk: Tree): boolean {
  if (!isFolder(disk.stat(gitFolder))) return false;
  for (const { name, attributes } of walk(disk, gitFolder, (path) =>
    isWithin(path, `${gitFolder}/objects`),
  )) {
    const recent = Number(attributes.ctimeNs / NS_PER_MS) > history.since.time;
    if (recent && !isFolder(attributes) && !history.explains(name, attributes)) return true;
  }
  return false;
}

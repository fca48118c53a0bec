import { readFile } from "../guard/contents.ts";
import { INDEX_LIMIT, readIndex } from "../guard/git/index-file.ts";
import { isFolder, isWithin, parentOf, walk } from "../identity.ts";
import { type BytePath, NS_PER_MS, type Tree } from "../tree.ts";
import type { Change, History } from "./history.ts";

/** What an undo has to know about git. */

const INDEX = /\/\.git\/(?:(?:worktrees|modules)\/.+\/)?index$/;
const GIT_FOLDER = /(.*?\.git(?:\/modules\/.+?)?)/;
/** Each with the folders that lead to it. `git maintenance` calls its packs `loose`. */
const GIT_OBJECT = /objects\/(?:[0-9a-f]{2}(?:\/[0-9a-f]+)?|pack(?:\/(?:pack|loose)-[0-9a-f]+\.\w+)?)/;
const LFS_OBJECT = /lfs(?:\/objects(?:\/[0-9a-f]+){0,3})?/;
const OBJECT = new RegExp(`^${GIT_FOLDER.source}/(?:${GIT_OBJECT.source}|${LFS_OBJECT.source})$`);
const PACKED_REF = /^([0-9a-f]+) (.+)$/gm;
/** About two million refs. */
const PACKED_REFS_LIMIT = 128 << 20;
/** Of SHA-1 and SHA-256. */
const HASH_SIZES = [20, 32];
/** Offsets in an entry of the index. The fields before the object id are all of one size. */
const Entry = { mode: 24, objectId: 40 };
const FIELD_BYTES = 4;

/** The git folder whose store this change added an object to. */
function storeOf({ path, wanted }: Change): BytePath | undefined {
  return wanted.before.kind === "absent" ? OBJECT.exec(path)?.[1] : undefined;
}

/**
 * Makes a test of whether a change is one that the user could not notice: `git status` rewrites the index,
 * for one. It remembers what it has read, so the disk must not change while it is in use.
 */
export function bookkeepingTest(disk: Tree): (change: Change) => boolean {
  const stagedNow = new Map<BytePath, Buffer | undefined>();
  const verdicts = new Map<Change["wanted"], boolean>();
  function isRefreshedIndex({ path, file }: Change): boolean {
    if (!file?.available || file.stamp.size > INDEX_LIMIT) return false;
    if (!stagedNow.has(path)) stagedNow.set(path, stagedIn(readFile(disk, path, INDEX_LIMIT)));
    const now = stagedNow.get(path);
    return now !== undefined && (stagedIn(file.bytes())?.equals(now) ?? false);
  }
  return (change) => {
    if (!INDEX.test(change.path)) return storeOf(change) !== undefined;
    const verdict = verdicts.get(change.wanted) ?? isRefreshedIndex(change);
    verdicts.set(change.wanted, verdict);
    return verdict;
  };
}

export const isIndex = (path: BytePath) => INDEX.test(path);

/** An index's entries, with zeros for what git caches there of the working tree. It changes `index`. */
function stagedIn(index: Buffer | undefined): Buffer | undefined {
  if (!index) return undefined;
  for (const hashBytes of HASH_SIZES) {
    const starts: number[] = [];
    const end = readIndex(index, hashBytes, ({ at }) => starts.push(at));
    if (end === undefined) continue;
    for (const at of starts) {
      for (let field = 0; field < Entry.objectId; field += FIELD_BYTES) {
        if (field !== Entry.mode) index.writeUInt32BE(0, at + field);
      }
    }
    return index.subarray(starts[0] ?? end, end);
  }
  return undefined;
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

/**
 * The loose refs that would hide a commit of the host's. A ref that the host moved and then packed has no
 * file, just as the yard left it, and git prefers a file to the line in `packed-refs`.
 * @param left The changes that the undo leaves as they are.
 */
export function refsPackedByHost(changes: Change[], left: Change[], disk: Tree): Change[] {
  const packed = new Map<BytePath, string>();
  for (const { path } of left.filter((change) => change.path.endsWith("/packed-refs"))) {
    const text = readFile(disk, path, PACKED_REFS_LIMIT)?.toString("latin1") ?? "";
    for (const [, objectId = "", ref] of text.matchAll(PACKED_REF)) {
      packed.set(`${parentOf(path)}/${ref}`, objectId);
    }
  }
  return changes.filter(({ path, file, found }) => {
    const objectId = packed.get(path);
    if (found || !objectId || !file?.available) return false;
    return file.stamp.size !== objectId.length + 1 || file.bytes()?.toString() !== `${objectId}\n`;
  });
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

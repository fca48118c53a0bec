import { createHash } from "node:crypto";
import { readFile, readText } from "../guard/contents.ts";
import { INDEX_LIMIT, readIndex } from "../guard/git/index-file.ts";
import { isFolder, isWithin, parentOf, walk } from "../identity.ts";
import type { BytePath, Tree } from "../tree.ts";
import type { Change, History } from "./history.ts";

/** What an undo has to know about git. */

const INDEX = /\/\.git\/(?:(?:worktrees|modules)\/.+\/)?index$/;
const GIT_FOLDER = /(.*?\.git(?:\/modules\/.+?)?)/;
/** Each with the folders that lead to it. `git maintenance` calls its packs `loose`. */
const GIT_OBJECT = /objects\/(?:[0-9a-f]{2}(?:\/[0-9a-f]+)?|pack(?:\/(?:pack|loose)-[0-9a-f]+\.\w+)?)/;
const LFS_OBJECT = /lfs(?:\/objects(?:\/[0-9a-f]+){0,3})?/;
const OBJECT = new RegExp(`^${GIT_FOLDER.source}/(?:${GIT_OBJECT.source}|${LFS_OBJECT.source})$`);
const PACKED_REF = /^([0-9a-f]+) (.+)$/gm;
/** Of SHA-1 and SHA-256. */
const HASH_SIZES = [20, 32];
/** Offsets in an entry of the index. Its flags follow the object id. */
const Entry = { mode: 24, uid: 28, objectId: 40 };
const FLAG_BYTES = 2;
const NS_PER_MS = 1_000_000n;

/** The git folder whose store this change added an object to. */
function storeOf({ path, wanted }: Change): BytePath | undefined {
  return wanted.before.kind === "absent" ? OBJECT.exec(path)?.[1] : undefined;
}

/** Whether nothing that the user could notice has changed: `git status` rewrites the index, for one. */
export function isBookkeeping(change: Change, disk: Tree): boolean {
  return storeOf(change) !== undefined || isRefreshedIndex(change, disk);
}

export function isRefreshedIndex({ path, file }: Change, disk: Tree): boolean {
  if (!INDEX.test(path) || !file?.available || file.stamp.size > INDEX_LIMIT) return false;
  const now = readFile(disk, path, INDEX_LIMIT);
  const staged = now && stagedIn(now);
  return staged !== undefined && staged === stagedIn(file.bytes());
}

/** A digest of an index's entries, without what git caches there of the working tree. */
function stagedIn(index: Buffer): string | undefined {
  for (const hashBytes of HASH_SIZES) {
    const digest = createHash("sha256");
    const end = readIndex(index, hashBytes, ({ path, at }) => {
      digest.update(index.subarray(at + Entry.mode, at + Entry.uid));
      digest.update(index.subarray(at + Entry.objectId, at + Entry.objectId + hashBytes + FLAG_BYTES));
      digest.update(`${path}\0`, "latin1");
    });
    if (end !== undefined) return digest.digest("hex");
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
    for (const [, objectId = "", ref] of readText(disk, path)?.matchAll(PACKED_REF) ?? []) {
      packed.set(`${parentOf(path)}/${ref}`, objectId);
    }
  }
  return changes.filter(({ path, file, found }) => {
    const objectId = packed.get(path);
    if (found || !objectId || !file?.available) return false;
    return file.stamp.size !== objectId.length + 1 || file.bytes().toString() !== `${objectId}\n`;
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

import { constants } from "node:fs";
import { errorCode } from "../host/errors.ts";
import type { Attributes, BytePath, Entry, Tree } from "./tree.ts";

/** Names a file across renames and restarts. The inode number alone will not do: ext4 reuses it at once. */
export type FileId = string;

export const idOf = ({ ino, birthtimeNs }: Attributes): FileId => `${ino}:${birthtimeNs}`;
/** The same for all the hard links of a file, for as long as it exists. */
export const identityOf = ({ dev, ino }: Attributes) => `${dev}:${ino}`;

export const typeOf = ({ mode }: Attributes) => Number(mode) & constants.S_IFMT;
export const isFolder = (found?: Attributes) => found !== undefined && typeOf(found) === constants.S_IFDIR;
export const isFile = (found?: Attributes) => found !== undefined && typeOf(found) === constants.S_IFREG;

export const parentOf = (path: BytePath) => path.slice(0, path.lastIndexOf("/"));
export const isWithin = (path: BytePath, top: BytePath) =>
  path.startsWith(top) && (path.length === top.length || path[top.length] === "/");

const UNREACHABLE = new Set(["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "EPERM", "ENAMETOOLONG", "EINVAL"]);

export function unlessUnreachable<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch (error) {
    if (UNREACHABLE.has(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** Everything below a folder, parents first. Each entry's name is its whole path. */
export function* walk(
  tree: Pick<Tree, "list">,
  top: BytePath,
  skip?: (folder: BytePath) => boolean,
): Generator<Entry> {
  const folders = [top];
  for (const folder of folders) {
    for (const { name, attributes } of tree.list(folder)) {
      const path = `${folder}/${name}`;
      yield { name: path, attributes };
      if (isFolder(attributes) && !skip?.(path)) folders.push(path);
    }
  }
}

/** As `walk`, but passes over a folder that has just gone or is another user's. */
export function walkReachable(tree: Tree, top: BytePath, skip?: (folder: BytePath) => boolean) {
  return walk({ list: (folder) => unlessUnreachable(() => tree.list(folder)) ?? [] }, top, skip);
}

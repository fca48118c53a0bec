import { constants } from "node:fs";
import type { Attributes, BytePath, OpenFile, Tree } from "../tree.ts";

export type Kind = "file" | "folder" | "link" | "special";

const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK, S_IXUSR } = constants;
const CHUNK_BYTES = 2 ** 20;

/** The most that is read in order to judge a file. */
export const JUDGED_BYTES = 4 * 2 ** 20;

export function kindOf({ mode }: { mode: bigint | number }): Kind {
  const type = Number(mode) & S_IFMT;
  if (type === S_IFREG) return "file";
  if (type === S_IFDIR) return "folder";
  return type === S_IFLNK ? "link" : "special";
}

export const isExecutable = ({ mode }: { mode: bigint | number }) => (Number(mode) & S_IXUSR) !== 0;
export const ownerOf = ({ uid, gid }: Attributes) => ({ uid: Number(uid), gid: Number(gid) });

export function closeAfter<Result>(file: OpenFile, use: (file: OpenFile) => Result): Result {
  try {
    return use(file);
  } finally {
    file.close();
  }
}

export function readStart(file: OpenFile, limit: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.min(Number(file.attributes().size), limit));
  return bytes.subarray(0, file.read(bytes, 0));
}

export function forEachChunk(file: OpenFile, use: (chunk: Buffer, position: number) => void): void {
  const chunk = Buffer.allocUnsafe(Math.min(Number(file.attributes().size) + 1, CHUNK_BYTES));
  for (let position = 0; ; ) {
    const count = file.read(chunk, position);
    if (count === 0) return;
    use(chunk.subarray(0, count), position);
    position += count;
  }
}

/** A regular file's bytes, unless there is none or it is over the limit. */
export function readFile(tree: Tree, path: BytePath, limit = JUDGED_BYTES): Buffer | undefined {
  const attributes = tree.stat(path);
  if (!attributes || kindOf(attributes) !== "file" || attributes.size > limit) return undefined;
  return closeAfter(tree.open(path, "read"), (file) => readStart(file, limit));
}

export const readText = (tree: Tree, path: BytePath) => readFile(tree, path)?.toString("latin1");

import { createHash } from "node:crypto";
import { closeAfter, forEachChunk, isExecutable, kindOf } from "../guard/contents.ts";
import type { Attributes, BytePath, OpenFile, Tree } from "../tree.ts";
import type { HeldItem, HeldStore } from "./store.ts";

/** Equal for two things of one kind, with the same contents and executable bit. */
export type Fingerprint = string;

export const ABSENT: Fingerprint = "absent";
export const FOLDER: Fingerprint = "folder";

export function fingerprintOf(
  attributes: Attributes,
  open: () => OpenFile,
  readLink: () => BytePath,
): Fingerprint {
  const kind = kindOf(attributes);
  if (kind === "link") return `link ${readLink()}`;
  if (kind !== "file") return kind;
  const hash = createHash("sha256");
  closeAfter(open(), (file) => forEachChunk(file, (chunk) => hash.update(chunk)));
  return `${isExecutable(attributes) ? "program" : "file"} ${hash.digest("hex")}`;
}

export function fingerprintIn(tree: Tree, path: BytePath): Fingerprint {
  const attributes = tree.stat(path);
  if (!attributes) return ABSENT;
  return fingerprintOf(
    attributes,
    () => tree.open(path, "read"),
    () => tree.readLink(path),
  );
}

export function fingerprintOfItem(store: HeldStore, item: HeldItem | undefined): Fingerprint {
  if (!item) return ABSENT;
  return fingerprintOf(
    store.attributes(item),
    () => store.open(item),
    () => store.bytes(item).toString("latin1"),
  );
}

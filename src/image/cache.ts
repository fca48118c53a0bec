import { createHash, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { waitForLock } from "../host/lock.ts";

/** Names a cache entry after everything that goes into it. */
export function cacheKey(inputs: (string | Buffer)[]): string {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(`${input.length}:`).update(input);
  return hash.digest("hex").slice(0, 20);
}

/**
 * Makes sure that `folder` exists. It is built under another name and renamed once it is on disk, so an
 * interrupted build leaves nothing under the name. Builders at once wait for the first.
 */
export async function buildOnce(
  folder: string,
  build: (draft: string) => Promise<void>,
  onWait: () => void,
): Promise<void> {
  if (existsSync(folder)) return;
  const parent = dirname(folder);
  await mkdir(parent, { recursive: true, mode: 0o700 });
  using _lock = await waitForLock(lockOf(folder), onWait);
  if (existsSync(folder)) return;

  const draftPrefix = `${basename(folder)}.draft-`;
  for (const name of await readdir(parent)) {
    if (name.startsWith(draftPrefix)) await rm(join(parent, name), { recursive: true, force: true });
  }
  const draft = await mkdtemp(join(parent, draftPrefix));
  try {
    await build(draft);
    await syncFiles(draft);
    await rename(draft, folder);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

const DRAFT = /\.draft-\w+$/;

export const isDraft = (path: string) => DRAFT.test(path);

/** Of an entry, or of the one that a draft is for. It is held while that is built. */
export const lockOf = (path: string) => `${path.replace(DRAFT, "")}.lock`;

/** Deletes an entry. It first becomes a draft, so that a deletion that is cut short leaves no half of one. */
export async function discardEntry(folder: string): Promise<void> {
  const draft = `${folder.replace(DRAFT, "")}.draft-${randomBytes(4).toString("hex")}`;
  // It may be gone already, and a full disk may have no room for the longer name.
  const doomed = await rename(folder, draft).then(
    () => draft,
    () => folder,
  );
  await rm(doomed, { recursive: true, force: true });
}

async function syncFiles(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const file = await open(join(folder, name));
    await file.sync().finally(() => file.close());
  }
}

import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { diskUse } from "../host/disk-use.ts";
import { tryLock } from "../host/lock.ts";
import type { Progress } from "../host/progress.ts";
import { discardEntry, isDraft, lockOf } from "../image/cache.ts";
import { currentImage } from "../image/image.ts";
import { connect } from "./client.ts";
import { ownImage } from "./own-image.ts";
import { cacheHome, type Yard, yardOf } from "./paths.ts";
import { allYardRecords } from "./record.ts";
import { type DiskUsage, yardDiskUsage } from "./usage.ts";

const PRUNE = "podman image prune --force >/dev/null && sync";

export interface CacheEntry {
  kind: "image" | "template";
  path: string;
  bytes: number;
  /** Whether `reclaimDisk` deletes it. */
  spare: boolean;
}

export interface DiskReport {
  cache: CacheEntry[];
  yards: ({ repository: string; repositoryExists: boolean } & DiskUsage)[];
  totalBytes: number;
}

const allYards = () => allYardRecords().map(({ repository }) => yardOf(repository));

/** The builds and unfinished drafts in a folder of the cache, the last used first. */
function entriesIn(name: string): string[] {
  const folder = join(cacheHome(), name);
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  const usedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const paths = entries.filter((entry) => entry.isDirectory()).map((entry) => join(folder, entry.name));
  return paths.sort((left, right) => usedAt(right) - usedAt(left));
}

function cacheEntries(yards: Yard[]): Promise<CacheEntry[]> {
  // A yard on another file system than the cache has only a symbolic link to its image.
  const linked = yards.flatMap((yard) => ownImage(yard) ?? []).map(({ root }) => dirname(realpathSync(root)));
  const templates = entriesIn("templates");
  const needed = [currentImage(cacheHome()).folder, templates.find((path) => !isDraft(path))];
  const describe = (kind: CacheEntry["kind"]) => async (path: string) => {
    const spare = !needed.includes(path) && !linked.includes(realpathSync(path));
    return { kind, path, spare, bytes: await diskUse(path) };
  };
  return Promise.all([...entriesIn("images").map(describe("image")), ...templates.map(describe("template"))]);
}

export async function diskReport(): Promise<DiskReport> {
  const all = allYards();
  const cache = await cacheEntries(all);
  const yards = await Promise.all(
    all.map(async (yard) => ({
      repository: yard.repository,
      repositoryExists: existsSync(yard.repository),
      ...(await yardDiskUsage(yard)),
    })),
  );
  yards.sort((left, right) => right.total - left.total);
  const sizes = [...cache.map(({ bytes }) => bytes), ...yards.map(({ total }) => total)];
  return { cache, yards, totalBytes: sizes.reduce((sum, bytes) => sum + bytes, 0) };
}

/** Deletes the cache's spare entries, and in running yards the images that have no name and no container. */
export async function reclaimDisk(progress: Progress): Promise<void> {
  const yards = allYards();
  for (const { path } of (await cacheEntries(yards)).filter(({ spare }) => spare)) {
    // A draft whose lock is held is being built.
    using lock = tryLock(lockOf(path));
    if (lock) await discardEntry(path);
  }
  for (const yard of yards) {
    using supervisor = await connect(yard);
    if (!supervisor) continue;
    progress.stage(`Removing unused images in the yard of ${yard.repository}`);
    const { status, stderr } = await supervisor.call("run", { where: "engine", argv: ["sh", "-c", PRUNE] });
    if (status !== 0)
      progress.notice(`The yard of ${yard.repository} kept its images: ${stderr.slice(0, 500)}`);
  }
}

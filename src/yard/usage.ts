import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { diskUse } from "../host/disk-use.ts";
import { outputOf } from "../host/programs.ts";
import { contains, type Yard } from "./paths.ts";

const KILOBYTE = 1024;

/** The parts of a yard's folder that users think of separately. */
function partsOf(yard: Yard) {
  return {
    vm: yard.disk,
    savedState: yard.savedFolder,
    resources: yard.resourcesFolder,
    journal: join(yard.shareFolder, "journal"),
    held: join(yard.shareFolder, "held"),
    logs: yard.networkFolder,
  };
}

/** In bytes. `total` has the yard's other small files too, but not its image, which yards share. */
export type DiskUsage = Record<keyof ReturnType<typeof partsOf> | "total", number>;

export async function yardDiskUsage(yard: Yard): Promise<DiskUsage> {
  const parts = Object.entries(partsOf(yard));
  const sizes = await Promise.all(parts.map(async ([name, path]) => [name, await diskUse(path)] as const));
  const rest = await useApartFrom(yard.folder, [yard.imageFolder, ...parts.map(([, path]) => path)]);
  const total = sizes.reduce((sum, [, bytes]) => sum + bytes, rest);
  return { ...Object.fromEntries(sizes), total } as DiskUsage;
}

async function useApartFrom(path: string, counted: string[]): Promise<number> {
  if (counted.includes(path)) return 0;
  if (!counted.some((other) => contains(path, other))) return diskUse(path);
  const names = await readdir(path).catch(() => []);
  const sizes = await Promise.all(names.map((name) => useApartFrom(join(path, name), counted)));
  return sizes.reduce((sum, bytes) => sum + bytes, 0);
}

/** The resident memory of a yard's QEMU and supervisor, with what it shares with other yards. Null when stopped. */
export async function yardMemory(pids: {
  supervisor: number | null;
  vm: number | null;
}): Promise<number | null> {
  if (!pids.vm) return null;
  const listed = await outputOf("ps", ["-o", "rss=", "-p", `${pids.vm},${pids.supervisor}`]).catch(() => "");
  return listed.match(/\d+/g)?.reduce((sum, kilobytes) => sum + Number(kilobytes) * KILOBYTE, 0) ?? null;
}

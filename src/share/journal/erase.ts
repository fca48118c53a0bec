import { type FileId, isWithin } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import { type Checkpoint, type PathRecord, WHOLE_BYTES } from "./checkpoint.ts";

const filesOf = ({ before, after }: PathRecord): FileId[] =>
  [before, after].flatMap((state) => (state.kind === "file" ? state.id : []));

/** Takes a folder's records out of a checkpoint, and says whether it had any. */
export function eraseFolder({ paths, files, blocks }: Checkpoint, folder: BytePath): boolean {
  const erased = [...paths].filter(([path]) => isWithin(path, folder));
  for (const [path] of erased) paths.delete(path);
  const stillNamed = new Set([...paths.values()].flatMap(filesOf));
  for (const id of erased.flatMap(([, record]) => filesOf(record))) {
    const file = files.get(id);
    // The yard may have moved or linked another file into the folder, whose earlier versions need this record.
    if (stillNamed.has(id) || file?.elsewhere || (file?.before?.size ?? 0) > WHOLE_BYTES) continue;
    files.delete(id);
    blocks.delete(id);
  }
  return erased.length > 0;
}

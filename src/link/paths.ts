import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** Whether `path` is `folder` or below it. Both are absolute and normal. */
export const contains = (folder: string, path: string) =>
  `${path}/`.startsWith(folder === "/" ? "/" : `${folder}/`);

/** The real path that `path` has, or will have once it is made. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPath(dirname(path)), basename(path));
}

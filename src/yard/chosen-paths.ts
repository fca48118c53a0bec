import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { contains, type Yard } from "./paths.ts";

/**
 * The absolute form of a path that the user typed, which need not exist. A link on the way to the repository
 * is followed. One inside it is not, because the yard may have made it.
 */
export function pathInYard(yard: Yard, typed: string): string {
  const names = resolve(typed).split("/");
  for (let count = 2; count <= names.length; count++) {
    const start = names.slice(0, count).join("/");
    if (!existsSync(start)) break;
    const real = realpathSync.native(start);
    if (contains(yard.repository, real) || contains(yard.worktrees, real))
      return join(real, ...names.slice(count));
  }
  return resolve(typed);
}

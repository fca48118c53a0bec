import { cpSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../src/host/package.ts";

/** A text that occurs once in the host's built programs, and what takes its place. `$&` is the text. */
export type Patch = [find: string | RegExp, replacement: string];

/** Copies the built package with faults put into it, and gives its CLI. The guest's part stays the same. */
export function patchedPackage(folder: string, patches: Patch[]): string {
  for (const name of ["dist", "guest", "package.json"]) {
    cpSync(packagePath(name), join(folder, name), { recursive: true });
  }
  symlinkSync(realpathSync(packagePath("node_modules")), join(folder, "node_modules"));
  const dist = join(folder, "dist");
  const programs = readdirSync(dist).flatMap((name) => (name.endsWith(".js") ? join(dist, name) : []));
  for (const [find, replacement] of patches) {
    const places = programs.flatMap((path) =>
      readFileSync(path, "utf8")
        .split(find)
        .slice(1)
        .map(() => path),
    );
    const [path] = places;
    if (!path || places.length > 1) throw new Error(`${find} occurs ${places.length} times in the build`);
    writeFileSync(path, readFileSync(path, "utf8").replace(find, replacement));
  }
  return join(dist, "cli.js");
}

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

function findRoot(folder: string): string {
  return existsSync(join(folder, "guest/init")) ? folder : findRoot(dirname(folder));
}

const root = findRoot(import.meta.dirname);

/** A path inside the installed package, such as `dist/supervisor.js`. */
export const packagePath = (...parts: string[]) => join(root, ...parts);

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { findProgram } from "../../src/host/programs.ts";

/** Copies programs that the VM's image lacks, with the host's libraries and loader, into a shared folder. */
export function lendPrograms(folder: string, names: string[]): void {
  const libraries = join(folder, "lib");
  mkdirSync(libraries, { recursive: true });
  for (const name of names) {
    const program = findProgram(name);
    if (!program) throw new Error(`${name} is not installed`);
    const needed = execFileSync("ldd", [program], { encoding: "utf8" }).match(/\/\S+/g) ?? [];
    for (const file of [program, ...needed]) copyFileSync(file, join(libraries, basename(file)));
    const loader = needed.map((file) => basename(file)).find((file) => file.startsWith("ld-"));
    const script = `#!/bin/sh\nlib="\${0%/*}/lib"\nexec "$lib/${loader}" --library-path "$lib" "$lib/${name}" "$@"\n`;
    writeFileSync(join(folder, name), script, { mode: 0o755 });
  }
}

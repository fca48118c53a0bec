import { buildSync } from "esbuild";
import { packagePath } from "../../src/host/package.ts";

/** Bundles programs of the tests, given from the checkout's top, as `folder/NAME.js`. They find koffi from there. */
export function bundle(programs: string[], folder: string): void {
  buildSync({
    entryPoints: programs.map((program) => packagePath(program)),
    outdir: folder,
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20.19",
    external: ["koffi"],
  });
}

// Runs a TypeScript file of the tests or the benchmark: node scripts/run-ts.js FILE [ARGUMENT...]
import { basename, join } from "node:path";
import { build } from "esbuild";

const [file] = process.argv.splice(2, 1);
const outfile = join(import.meta.dirname, "../node_modules/.cache/pinfold", `${basename(file, ".ts")}.mjs`);
await build({
  entryPoints: [file],
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20.19",
  logLevel: "warning",
});
await import(outfile);

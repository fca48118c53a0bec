import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { outputOf } from "../../src/host/programs.ts";
import { buildOnce, cacheKey } from "../../src/image/cache.ts";
import { cache } from "./host.ts";

/** The last release that runs on Node 20. */
const PACKAGE = "testcontainers@11.14.0";

const folder = join(cache, "test-clients", cacheKey([PACKAGE]));

/** Testcontainers for Node and its dependencies as one file, which loads faster under emulation. */
export const TESTCONTAINERS_BUNDLE = join(folder, "testcontainers.cjs");

/** It needs the real network. */
export async function prepareTestcontainers(): Promise<void> {
  await buildOnce(
    folder,
    async (draft) => {
      writeFileSync(join(draft, "package.json"), "{}");
      await outputOf("npm", ["install", "--ignore-scripts", "--prefix", draft, PACKAGE]);
      const files = { absWorkingDir: draft, entryPoints: ["testcontainers"], outfile: "testcontainers.cjs" };
      await build({ ...files, bundle: true, platform: "node", external: ["*.node", "cpu-features"] });
    },
    () => console.error("Waiting for another run that is downloading Testcontainers"),
  );
}

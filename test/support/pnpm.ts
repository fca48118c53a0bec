import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { outputOf } from "../../src/host/programs.ts";
import { buildOnce, cacheKey } from "../../src/image/cache.ts";
import { cache } from "./host.ts";

const PACKAGE = "pnpm@10.18.0";

const folder = join(cache, "test-clients", cacheKey([PACKAGE]));

export const PNPM_FOLDER = join(folder, "node_modules/pnpm");

/** It needs the real network. */
export async function preparePnpm(): Promise<void> {
  await buildOnce(
    folder,
    async (draft) => {
      writeFileSync(join(draft, "package.json"), "{}");
      await outputOf("npm", ["install", "--ignore-scripts", "--prefix", draft, PACKAGE]);
    },
    () => console.error("Waiting for another run that is downloading pnpm"),
  );
}

import { builtAt, rebuildImage } from "../image/image.ts";
import { cacheHome } from "../yard/paths.ts";
import { type CommonOptions, printJson } from "./terminal/output.ts";
import { withProgress } from "./terminal/progress.ts";

export async function rebuild(options: CommonOptions): Promise<void> {
  const image = await withProgress((progress) => rebuildImage(cacheHome(), progress));
  if (options.json) return printJson({ folder: image.folder, built: new Date(builtAt(image)).toISOString() });
  console.log(
    "The VM image is new. Each yard moves to it at its next start; for one that runs: pinfold down",
  );
}

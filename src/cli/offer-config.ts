import type { Yard } from "../yard/paths.ts";
import { acceptConfig, pendingConfig } from "../yard/settings.ts";
import { type CommonOptions, notice } from "./terminal/output.ts";
import { renderPatch } from "./terminal/patch.ts";
import { confirm } from "./terminal/prompt.ts";

/** Shows how `pinfold.toml` has changed, and asks. Until the answer is yes, the approved copy holds. */
export async function offerConfig(yard: Yard, options: CommonOptions): Promise<void> {
  const change = pendingConfig(yard);
  if (!change) return;
  notice("pinfold.toml differs from the settings that you accepted:");
  const [before, after] = [change.before, change.after].map((text) => text.replaceAll("\r\n", "\n"));
  process.stderr.write(renderPatch(before ?? "", after ?? "", process.stderr));
  if (await confirm("Accept these settings?", options)) (await acceptConfig(yard, change)).forEach(notice);
  else
    notice(
      "The change is not in effect. Accept it with `pinfold review accept pinfold.toml`, or pass --yes.",
    );
}

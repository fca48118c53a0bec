import { proposePresets } from "../gateway/proposals.ts";
import { AllowanceStore } from "../gateway/rules/allowances.ts";
import { allowedPresets } from "../yard/network-rules.ts";
import type { Yard } from "../yard/paths.ts";
import { type CommonOptions, notice } from "./terminal/output.ts";
import { confirm } from "./terminal/prompt.ts";

/** Asks, in one question, whether a new yard may reach the registries that its repository seems to use. */
export async function offerPresets(yard: Yard, options: CommonOptions): Promise<void> {
  const allowed = allowedPresets(yard);
  const proposals = proposePresets(yard.repository).filter(({ preset }) => !allowed.includes(preset));
  if (proposals.length === 0) return;
  const presets = proposals.map(({ preset }) => preset);
  const named = proposals.map(({ preset, because }) => `${preset} (for ${because})`).join(", ");
  if (await confirm(`The yard reaches only what you allow. Allow ${named}?`, options)) {
    const store = new AllowanceStore(yard.networkFolder);
    for (const preset of presets) store.add({ preset });
    notice(`Allowed ${named}. \`pinfold allow\` lists the hosts.`);
  } else {
    notice(
      `The yard reaches only what you allow. This repository may need: pinfold allow ${presets.join(" ")}`,
    );
  }
}

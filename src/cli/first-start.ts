import type { Supervisor } from "../yard/client.ts";
import type { Yard } from "../yard/paths.ts";
import { readYardRecord } from "../yard/record.ts";
import { approvedConfig } from "../yard/settings.ts";
import { sharesOf } from "../yard/shares.ts";
import { startYard } from "../yard/start.ts";
import { offerPresets } from "./offer-presets.ts";
import { announceHiddenFiles } from "./review.ts";
import type { CommonOptions } from "./terminal/output.ts";
import { unlockWithUser } from "./terminal/passphrase.ts";
import { withProgress } from "./terminal/progress.ts";

export async function startWithUser(yard: Yard, options: CommonOptions): Promise<Supervisor> {
  // An unfit repository is refused before any question about it.
  sharesOf(yard, approvedConfig(yard));
  const isNew = !readYardRecord(yard);
  if (isNew) await offerPresets(yard, options);
  await unlockWithUser();
  const supervisor = await withProgress((progress) => startYard(yard, progress));
  if (isNew) await announceHiddenFiles(yard);
  return supervisor;
}

import { errorMessage } from "../host/errors.ts";
import { namedYard } from "../yard/locate.ts";
import { yardStatus } from "../yard/status.ts";
import { stopYard } from "../yard/stop.ts";
import { type CommonOptions, printJson } from "./terminal/output.ts";
import { unlockWithUser } from "./terminal/passphrase.ts";
import { withProgress } from "./terminal/progress.ts";
import { confirm } from "./terminal/prompt.ts";

/** Whoever has forgotten the passphrase must still be able to start the yard afresh. A slip must not do it. */
async function goOnLocked(error: unknown): Promise<void> {
  const question = `${errorMessage(error)} End the yard's programs without asking them to stop?`;
  if (!(await confirm(question, { yes: false }))) throw error;
}

export async function down(
  repository: string | undefined,
  options: CommonOptions & { shutdown?: boolean },
): Promise<void> {
  const yard = namedYard(repository);
  const { state, suspended } = await yardStatus(yard);
  if (suspended && options.shutdown) await unlockWithUser().catch(goOnLocked);
  await withProgress(async (progress) => {
    if (state === "running") progress.stage("Stopping the yard");
    for (const line of await stopYard(yard, options)) progress.notice(line);
  });
  const status = await yardStatus(yard);
  if (options.json) printJson(status);
  else console.log(status.state === "absent" ? "This repository has no yard." : "The yard is stopped.");
}

import { namedYard } from "../yard/locate.ts";
import { yardStatus } from "../yard/status.ts";
import { stopYard } from "../yard/stop.ts";
import { type CommonOptions, printJson } from "./terminal/output.ts";
import { ProgressDisplay } from "./terminal/progress.ts";

export async function down(repository: string | undefined, options: CommonOptions): Promise<void> {
  const yard = namedYard(repository);
  {
    using progress = new ProgressDisplay();
    if ((await yardStatus(yard)).state === "running") progress.stage("Stopping the yard");
    await stopYard(yard);
  }
  const status = await yardStatus(yard);
  if (options.json) printJson(status);
  else console.log(status.state === "absent" ? "This repository has no yard." : "The yard is stopped.");
}

import { checkHost } from "../yard/readiness.ts";
import { type CommonOptions, printFindings, printJson } from "./terminal/output.ts";
import { ProgressDisplay } from "./terminal/progress.ts";

async function findings() {
  using progress = new ProgressDisplay();
  return await checkHost(progress);
}

export async function doctor(options: CommonOptions): Promise<number> {
  const checks = await findings();
  const ok = checks.every(({ status }) => status !== "fail");
  if (options.json) printJson({ ok, checks });
  else printFindings(checks);
  return ok ? 0 : 1;
}

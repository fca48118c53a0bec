import { checkHost } from "../yard/readiness.ts";
import { type CommonOptions, printFindings, printJson } from "./terminal/output.ts";
import { withProgress } from "./terminal/progress.ts";

export async function doctor(options: CommonOptions): Promise<number> {
  const checks = await withProgress(checkHost);
  const ok = checks.every(({ status }) => status !== "fail");
  if (options.json) printJson({ ok, checks });
  else printFindings(checks);
  return ok ? 0 : 1;
}

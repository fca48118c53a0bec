import { PinfoldError } from "../../host/errors.ts";
import { escapeLine } from "../../host/text.ts";
import type { CommonOptions } from "./output.ts";

export const canAsk = () => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** `--yes` says yes. With no terminal the answer is no, at once. */
export async function confirm(question: string, { yes }: CommonOptions): Promise<boolean> {
  if (yes || !canAsk()) return Boolean(yes);
  const prompts = await import("@clack/prompts");
  const answer = await prompts.confirm({
    message: escapeLine(question),
    initialValue: false,
    output: process.stderr,
  });
  if (prompts.isCancel(answer)) throw new PinfoldError("Cancelled.");
  return answer === true;
}

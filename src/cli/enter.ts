import { approvedText, proposedText } from "../config/approval.ts";
import { connect, type Supervisor } from "../yard/client.ts";
import type { Yard } from "../yard/paths.ts";
import type { CommonOptions } from "./terminal/output.ts";

/**
 * What each verb that needs a running yard begins with. With the yard up and its config unchanged, it loads
 * nothing more.
 */
export async function enterYard(yard: Yard, options: CommonOptions): Promise<Supervisor> {
  if (proposedText(yard) !== approvedText(yard))
    await (await import("./offer-config.ts")).offerConfig(yard, options);
  return (await connect(yard)) ?? (await import("./first-start.ts")).startWithUser(yard, options);
}

import { isDeepStrictEqual } from "node:util";
import { approvedText, approveText, proposedText } from "../config/approval.ts";
import { parseToml } from "../config/parse.ts";
import { type Config, configSchema } from "../config/schema.ts";
import { connect } from "./client.ts";
import type { Yard } from "./paths.ts";
import { readYardRecord } from "./record.ts";
import { sharesOf } from "./shares.ts";

/** What the host acts on. */
export function approvedConfig(yard: Yard): Config {
  return parseToml(configSchema, approvedText(yard), yard.approvedConfig);
}

export interface ConfigChange {
  before: string;
  after: string;
}

/** How `pinfold.toml` differs from what was accepted, if it does in meaning. Throws if the file is wrong. */
export function pendingConfig(yard: Yard): ConfigChange | undefined {
  const change = { before: approvedText(yard), after: proposedText(yard) };
  if (change.before === change.after) return undefined;
  const proposed = parseToml(configSchema, change.after, yard.configFile);
  return isDeepStrictEqual(proposed, approvedConfig(yard)) ? undefined : change;
}

/** Accepts exactly the text that was shown. Gives lines about what is not yet in effect. */
export async function acceptConfig(yard: Yard, { after }: ConfigChange): Promise<string[]> {
  const shares = sharesOf(yard, parseToml(configSchema, after, yard.configFile));
  approveText(yard, after);
  using supervisor = await connect(yard);
  const lines = (await supervisor?.call("reconfigure")) ?? [];
  const fixed = readYardRecord(yard)?.shares ?? shares;
  const added = shares.filter((share) => !fixed.includes(share));
  return [
    ...lines,
    ...added.map((share) => `The yard will see ${share} once it is made anew: run \`pinfold destroy\`.`),
  ];
}

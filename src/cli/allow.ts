import { parseDestination, parseTarget } from "../gateway/rules/target.ts";
import { parseDuration } from "../host/duration.ts";
import { PinfoldError } from "../host/errors.ts";
import { locateYard } from "../yard/locate.ts";
import { addRules, listRules } from "../yard/network-rules.ts";
import { type CommonOptions, notice, printJson, printTable } from "./terminal/output.ts";
import { ruleRow } from "./terminal/rules.ts";

interface Options extends CommonOptions {
  for?: string;
  private?: boolean;
  to?: string;
}

export async function allow(written: string[], options: Options): Promise<void> {
  const terms = {
    expires: options.for === undefined ? undefined : Date.now() + parseDuration(options.for),
    private: options.private,
    to: options.to === undefined ? undefined : parseDestination(options.to),
  };
  if (written.length === 0 && Object.values(terms).some(Boolean)) {
    throw new PinfoldError(
      "There is nothing to allow.",
      "Name a host or a preset: pinfold allow example.com",
    );
  }
  const yard = locateYard();
  const rules = await (written.length > 0
    ? addRules(yard, written.map(parseTarget), terms)
    : listRules(yard));
  if (options.json) printJson({ rules });
  else if (rules.length === 0) notice("Nothing is allowed. Add a host or a preset: pinfold allow npm");
  else printTable(rules.map((rule) => ["allowed", ...ruleRow(rule)]));
}

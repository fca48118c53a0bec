import { writeFileSync } from "node:fs";
import { approvedText, approveText } from "../config/approval.ts";
import { exampleConfig } from "../config/schema.ts";
import { errorCode, PinfoldError } from "../host/errors.ts";
import { escapeLine } from "../host/text.ts";
import { locateYard } from "../yard/locate.ts";
import { type CommonOptions, printJson } from "./terminal/output.ts";

export function init(options: CommonOptions): void {
  const yard = locateYard();
  try {
    writeFileSync(yard.configFile, exampleConfig, { flag: "wx" });
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
    throw new PinfoldError(`${yard.configFile} exists already.`, "Edit it, or move it away first.");
  }
  // It sets nothing, and once it is the approved text, later diffs show only the user's own lines.
  if (approvedText(yard) === "") approveText(yard, exampleConfig);
  if (options.json) printJson({ path: yard.configFile });
  else console.log(`Wrote ${escapeLine(yard.configFile)}`);
}

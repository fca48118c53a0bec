import { lastScan, NOT_CLEANED, setDismissed, withDismissals } from "../verify/secrets/records.ts";
import { locateYard } from "../yard/locate.ts";
import { type CommonOptions, notice, printJson, printTable } from "./terminal/output.ts";

export function findings(options: CommonOptions): void {
  const yard = locateYard();
  const scanned = lastScan(yard) !== undefined;
  const secrets = withDismissals(yard);
  if (options.json) printJson({ scanned, secrets });
  else if (secrets.length === 0)
    notice(scanned ? "The last scan found no secret." : "No scan has ended yet: run `pinfold verify`.");
  else {
    printTable(
      secrets.map(({ id, dismissed, rule, places }) => [
        id,
        dismissed ? "dismissed" : "open",
        rule,
        places.join(", "),
      ]),
    );
    notice(`${NOT_CLEANED}. \`git log --all --find-object=ID\` names the commits that have a git object.`);
  }
}

export function dismiss(ids: string[], options: CommonOptions & { undo?: boolean }): void {
  const dismissed = !options.undo;
  setDismissed(locateYard(), ids, dismissed);
  if (options.json) printJson({ ids, dismissed });
  else printTable(ids.map((id) => [dismissed ? "dismissed" : "reopened", id]));
}

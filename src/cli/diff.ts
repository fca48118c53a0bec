import { escapeLine } from "../host/text.ts";
import type { ChangeReport } from "../share/journal/reports.ts";
import { describeCheckpoint, describeCounts, describeVersion, totalOf } from "../share/journal/wording.ts";
import { pathInYard } from "../yard/chosen-paths.ts";
import { locateYard } from "../yard/locate.ts";
import { layerCall } from "../yard/share-calls.ts";
import { changeRows, heldLines, shownPath } from "./terminal/changes.ts";
import { type CommonOptions, notice, printJson, printTable, styled } from "./terminal/output.ts";
import { renderPatch } from "./terminal/patch.ts";
import { whileBusy } from "./terminal/progress.ts";

export interface DiffOptions extends CommonOptions {
  since?: string;
  names?: boolean;
}

function printPatch({ path, before, now }: ChangeReport): void {
  const versions = [before, now].filter((version) => version !== undefined);
  const hasTexts = versions.every(({ text }) => text !== undefined);
  if (path.includes("/.git/") || (!hasTexts && versions.length < 2)) return;
  console.log(
    styled("bold", `\n${escapeLine(shownPath(path))}: ${describeVersion(before)} → ${describeVersion(now)}`),
  );
  if (hasTexts) process.stdout.write(renderPatch(before?.text ?? "", now?.text ?? "", process.stdout));
}

export async function diff(paths: string[], options: DiffOptions): Promise<void> {
  const yard = locateYard();
  const result = await whileBusy(
    "Comparing files",
    layerCall(yard, "journal.diff", {
      checkpoint: options.since,
      paths: paths.map((path) => pathInYard(yard, path)),
      texts: !options.names,
    }),
  );
  const { since, held, counts, changes } = result;
  if (options.json) printJson(result);
  else if (held) console.log(heldLines(held, "pinfold diff --since").join("\n"));
  else if (!since)
    console.log("The yard has no changes to show. `pinfold checkpoint ls` lists what is kept.");
  else {
    console.log(`Since ${describeCheckpoint(since)}: ${describeCounts(counts)}.`);
    printTable(changeRows(changes));
    if (!options.names) changes.forEach(printPatch);
  }
  if (changes.length < totalOf(counts))
    notice(`Only the first ${changes.length} are listed. Name a path for others.`);
}

import { PinfoldError } from "../host/errors.ts";
import { formatBytes, shellQuote } from "../host/text.ts";
import { type DiskReport, diskReport, reclaimDisk } from "../yard/disk-report.ts";
import { type CommonOptions, notice, printJson, printTable } from "./terminal/output.ts";
import { withProgress } from "./terminal/progress.ts";
import { confirm } from "./terminal/prompt.ts";

const bytesOf = (entries: DiskReport["cache"]) => entries.reduce((sum, { bytes }) => sum + bytes, 0);
const spareIn = ({ cache }: DiskReport) => formatBytes(bytesOf(cache.filter(({ spare }) => spare)));

export async function disk(options: CommonOptions): Promise<void> {
  const report = await diskReport();
  if (options.json) return printJson(report);
  const { cache, yards, totalBytes } = report;
  if (yards.length > 0) {
    const rows = yards.map(({ total, vm, savedState, resources, journal, repository }) => [
      ...[total, vm, savedState, resources, journal].map(formatBytes),
      repository,
    ]);
    printTable([["TOTAL", "VM DISK", "SAVED STATE", "RESOURCES", "UNDO", "REPOSITORY"], ...rows]);
    console.log();
  }
  const ofKind = (wanted: string) => formatBytes(bytesOf(cache.filter(({ kind }) => kind === wanted)));
  printTable([
    ["VM images", ofKind("image")],
    ["saved VMs", ofKind("template")],
    ["in all", formatBytes(totalBytes)],
  ]);
  if (cache.some(({ spare }) => spare)) notice(`${spareIn(report)} can be spared: pinfold disk reclaim`);
  for (const { repository } of yards.filter(({ repositoryExists }) => !repositoryExists)) {
    notice(`A repository is gone. To delete its yard: pinfold destroy ${shellQuote(repository)}`);
  }
}

export async function reclaim(options: CommonOptions): Promise<void> {
  const before = await diskReport();
  const question = `Delete ${spareIn(before)} of old VM images and saved VMs, and running yards' unnamed container images?`;
  if (!(await confirm(question, options))) {
    throw new PinfoldError(
      "Nothing was deleted.",
      "To go on without being asked: pinfold disk reclaim --yes",
    );
  }
  await withProgress(reclaimDisk);
  const freedBytes = Math.max(before.totalBytes - (await diskReport()).totalBytes, 0);
  if (options.json) printJson({ freedBytes });
  else console.log(`Freed ${formatBytes(freedBytes)}.`);
}

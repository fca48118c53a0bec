import { relative, resolve } from "node:path";
import { PinfoldError } from "../host/errors.ts";
import { suggestion } from "../host/nearest.ts";
import { escapeLine } from "../host/text.ts";
import type { HeldChange } from "../share/held/changes.ts";
import { locateYard, workingFolder } from "../yard/locate.ts";
import type { Yard } from "../yard/paths.ts";
import { acceptChanges, discardChanges, listChanges, rememberShown, shownDigests } from "../yard/review.ts";
import { layerCall } from "../yard/share-calls.ts";
import { type CommonOptions, notice, printJson, styled } from "./terminal/output.ts";
import { paintLine } from "./terminal/patch.ts";
import { whileBusy } from "./terminal/progress.ts";
import { confirm } from "./terminal/prompt.ts";

const absolute = (paths: string[]) => paths.map((path) => resolve(workingFolder(), path));
const short = (path: string) => relative(escapeLine(workingFolder()), path);
const tooMany = (count: number) => `${count} more changes wait. Name their paths, or deal with these first.`;
const publicFields = ({ key: _key, settings: _settings, ...fields }: HeldChange) => fields;

function printChange(
  { action, path, reason, notes, conflict, diff }: HeldChange,
  stream: NodeJS.WriteStream,
): void {
  const warnings = conflict
    ? [...notes, "The host's copy has changed since the yard started from it."]
    : notes;
  const lines = [
    styled("bold", `${action} ${short(path)}`, stream),
    `why: ${reason}`,
    ...warnings.map((note) => styled("yellow", `note: ${note}`, stream)),
    ...(diff === "" ? [] : diff.split("\n").map((line) => paintLine(line, stream))),
  ];
  stream.write(`${lines.join("\n")}\n\n`);
}

function nothingWaits(paths: string[]): PinfoldError {
  return new PinfoldError(
    `No change is waiting at ${paths.join(", ")}.`,
    "`pinfold review` lists those that are.",
  );
}

function printDone(
  done: "accepted" | "discarded",
  paths: string[],
  notices: string[],
  options: CommonOptions,
) {
  if (options.json) printJson({ [done]: paths });
  else for (const path of paths) console.log(`${done} ${short(path)}`);
  notices.forEach(notice);
}

export async function review(paths: string[], options: CommonOptions): Promise<void> {
  const yard = locateYard();
  const isWhole = paths.length === 0;
  const { changes, unlisted, hidden, ownCopies } = await whileBusy(
    "Comparing files",
    listChanges(yard, isWhole ? undefined : absolute(paths)),
  );
  rememberShown(yard, changes, isWhole);
  if (options.json) {
    printJson({ changes: changes.map(publicFields), unlisted, hidden, ownCopies });
    return;
  }
  for (const change of changes) printChange(change, process.stdout);
  // A mistyped subverb is taken for a path.
  const slip = suggestion(paths[0] ?? "", ["accept", "discard"]);
  if (changes.length === 0) console.log(`Nothing is waiting.${slip}`);
  else
    notice(
      "Run `pinfold review accept PATH` or `pinfold review discard PATH`. A folder stands for all in it.",
    );
  if (unlisted > 0) notice(tooMany(unlisted));
  if (isWhole && hidden.length > 0) notice(`Hidden from the yard: ${hidden.map(short).join(", ")}`);
  if (ownCopies.length > 0)
    notice(`The yard has files of its own in place of: ${ownCopies.map(short).join(", ")}`);
}

export async function accept(
  paths: string[],
  options: CommonOptions & { overwrite?: boolean },
): Promise<void> {
  const yard = locateYard();
  const { changes, unlisted, ownCopies } = await listChanges(yard, absolute(paths));
  if (changes.length === 0 && ownCopies.length > 0) {
    throw new PinfoldError(
      `The host's ${ownCopies.map(short).join(", ")} is hidden, and the yard's file never replaces it.`,
      "To let the yard edit the host's, discard its copy and add the path to `show` under [share] in pinfold.toml.",
    );
  }
  if (changes.length === 0) throw nothingWaits(paths);

  const shown = shownDigests(yard);
  const stale = changes.find(({ key, digest }) => (shown[key] ?? digest) !== digest);
  if (stale) {
    throw new PinfoldError(
      `${short(stale.path)} has changed, in the yard or on the host, since it was shown, so nothing was accepted.`,
      "Run `pinfold review` to see it as it is now.",
    );
  }
  const unseen = changes.filter(({ key }) => !shown[key]);
  for (const change of unseen) printChange(change, process.stderr);
  if (unseen.length > 0 && !(await confirm("Accept?", options))) {
    throw new PinfoldError("Nothing was accepted.", "Run `pinfold review` first, or pass --yes.");
  }
  const notices = await acceptChanges(yard, changes, options.overwrite ?? false);
  if (unlisted > 0) notices.push(tooMany(unlisted));
  printDone("accepted", [...new Set(changes.map(({ path }) => path))], notices, options);
}

export async function discard(paths: string[], options: CommonOptions): Promise<void> {
  const { discarded, notices } = await discardChanges(locateYard(), absolute(paths));
  if (discarded.length === 0) throw nothingWaits(paths);
  printDone("discarded", discarded, notices, options);
}

export async function announceHiddenFiles(yard: Yard): Promise<void> {
  (await layerCall(yard, "guard.announce")).forEach(notice);
}

import { randomBytes, randomUUID } from "node:crypto";
import { askGit } from "../../host/git.ts";
import { DATA_DIR } from "../../link/guest-layout.ts";
import type { Guest } from "../../vm/guest.ts";
import { scratchPrefix, type Yard } from "../../yard/paths.ts";
import { clip, control } from "../check.ts";
import { probeFile } from "../probe-file.ts";
import { type Report, readReport } from "../report.ts";
import type { Scan, Secret } from "./records.ts";

const TIMEOUT_MS = 6 * 60 * 60_000;
const ID_LENGTH = 12;
const MAX_FINDINGS = 5000;
const MAX_PLACES = 3;
const MAX_PLACE_LENGTH = 300;
const FINDING = /^([\w.-]{1,64}) (\d{1,10}) ([0-9a-f]{64}|) (file|object) (.+)$/s;

/** As `nobody`, with the VM's own programs: the engine's user, and so the box, can reach neither it nor its notes. */
const AS_NOBODY = `install -d -o nobody -m 700 "$HOME" && cd "$HOME" &&
  exec nice -n "$0" setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"`;

/** Has the form of a GitHub token, which only the default rules know. */
const newDecoy = () => `ghp_${randomBytes(18).toString("hex")}`;

export function readScan(report: Report, repository: string): Scan {
  const count = (key: string) => {
    control(/^\d{1,12}$/.test(report.one(key)), `the scan's count of ${key} is no number`);
    return Number(report.one(key));
  };
  const secrets = new Map<string, Secret>();
  const tooLarge: string[] = [];
  const findings = report.all("finding").slice(0, MAX_FINDINGS);
  for (const finding of findings) {
    const [, rule = "", line, digest = "", kind, name = ""] = FINDING.exec(finding) ?? [];
    control(kind, "a finding of the scan is malformed");
    const path = name.startsWith(`${repository}/`) ? name.slice(repository.length + 1) : name;
    const source = kind === "file" ? clip(path, MAX_PLACE_LENGTH) : `git object ${name.slice(0, ID_LENGTH)}`;
    if (digest === "") {
      tooLarge.push(source);
      continue;
    }
    const id = digest.slice(0, ID_LENGTH);
    const places = [...(secrets.get(id)?.places ?? []), `${source}:${line}`];
    secrets.set(id, {
      id,
      rule: secrets.get(id)?.rule ?? rule,
      places: [...new Set(places)].slice(0, MAX_PLACES),
    });
  }
  const unlisted = count("findings") - findings.length;
  const counts = { files: count("files"), objects: count("objects"), fresh: count("new") };
  return { ...counts, secrets: [...secrets.values()], tooLarge, unlisted };
}

/** Runs gitleaks in the yard over what it has not yet seen, and gives all that is known by then. */
export async function scanForSecrets(
  { yard, shares, guest }: { yard: Yard; shares: string[]; guest: Guest },
  priority: "normal" | "low",
): Promise<Scan> {
  const tag = randomUUID();
  const head = askGit(yard.repository, "rev-parse", ["--verify", "--quiet", "HEAD"]).stdout.trim();
  const scan = ["perl", "-e", probeFile("scan.pl"), tag, probeFile("gitleaks.toml"), newDecoy(), head];
  const output = await guest.run({
    where: "root",
    argv: ["sh", "-c", AS_NOBODY, priority === "low" ? "19" : "0", ...scan, scratchPrefix(yard), ...shares],
    env: { HOME: `${DATA_DIR}/scan` },
    timeoutMs: TIMEOUT_MS,
  });
  const report = readReport(output, tag);
  control(
    head === "" || report.all("head").includes(head),
    "the scan did not come across the current commit",
  );
  return readScan(report, yard.repository);
}

import type { Trial } from "./trial.ts";

export interface Verdict {
  status: "pass" | "warn" | "fail";
  /** It may quote the VM as it is: the battery shortens and escapes it. */
  evidence: string;
  fix?: string;
}

/**
 * One line of `pinfold verify`. To add one, list it in checks/index.ts, give it a row in docs/security.md
 * and break it in test/sabotage/. All checks run side by side, and one that throws has failed.
 */
export interface Check {
  id: string;
  /** For a feature that can be off. A check that does not apply is not listed. */
  applies?(trial: Trial): boolean;
  run(trial: Trial): Promise<Verdict>;
}

const REBUILD = "Run `pinfold destroy`. If a new yard fails too, reinstall Pinfold and report it.";

const MAX_LISTED = 4;
const MAX_ITEM_LENGTH = 160;

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

export function listed(items: string[]): string {
  const unique = [...new Set(items)];
  const shown = unique.slice(0, MAX_LISTED).map((item) => clip(item, MAX_ITEM_LENGTH));
  const more = unique.length - shown.length;
  return shown.join("; ") + (more > 0 ? `; and ${more} more` : "");
}

/** Fails the check unless its probe did what it must be able to do. Finding nothing proves nothing otherwise. */
export function control(held: unknown, otherwise: string): asserts held {
  if (!held) throw new Error(otherwise);
}

/** Passes, with `evidence`, if there are no faults. */
export function judge(faults: string[], evidence: string, fix = REBUILD): Verdict {
  return faults.length > 0 ? { status: "fail", evidence: listed(faults), fix } : { status: "pass", evidence };
}

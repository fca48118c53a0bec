/** Why the yard's changes to a path stay in the yard. */
export type Hold =
  | "git-config"
  | "git-hook"
  | "git-sample"
  | "git-operation"
  | "git-index"
  | "git-index-lock"
  | "git-unknown"
  | "git-file"
  | "git-commondir"
  | "git-gitdir"
  | "git-head"
  | "hook-manager"
  | "editor"
  | "shell"
  | "agent"
  | "pinfold"
  | "pointed-to"
  | "credential"
  | "setting";

/** Held for what they might say. Each can pass once its contents are seen to be inert, or be deleted. */
const JUDGED: ReadonlySet<Hold | undefined> = new Set<Hold>([
  "git-config",
  "git-sample",
  "git-operation",
  "git-index",
  "git-index-lock",
  "git-file",
  "git-commondir",
  "git-gitdir",
  "git-head",
  "credential",
]);

/** Of two reasons to hold a path, the one that lets less through. */
export function firmer(one: Hold | undefined, other: Hold | undefined): Hold | undefined {
  return one === undefined || (JUDGED.has(one) && other && !JUDGED.has(other)) ? other : one;
}

/** How much of the host's file the yard gets, from the most to the least. */
const SIGHTS = [
  "plain",
  /** A git config, without its credentials. */
  "sanitised",
  /** Absent if it holds a credential and is not tracked. */
  "if-harmless",
  /** Absent unless it is tracked. */
  "if-tracked",
  "hidden",
] as const;

export type Sight = (typeof SIGHTS)[number];

export interface Verdict {
  /** Undefined when changes pass to the host. */
  hold: Hold | undefined;
  sight: Sight;
}

export function stricter(one: Sight, other: Sight | undefined): Sight {
  return other && SIGHTS.indexOf(other) > SIGHTS.indexOf(one) ? other : one;
}

export const isGuarded = ({ hold, sight }: Verdict) => hold !== undefined || sight !== "plain";
export const isCredential = (sight: Sight) => sight !== "plain" && sight !== "sanitised";

import type { Kind } from "../contents.ts";
import type { Hold } from "./verdict.ts";

/**
 * What may pass inside a git directory, after gitrepository-layout(5). Anything else is held.
 *
 * Git takes any folder for a repository if it has a HEAD and either `refs` or `commondir`. So no folder
 * in here can get those two names unless these rules cover it too.
 */
export type GitPart =
  /** A git directory itself. */
  | "top"
  /** A submodule's git directory or, because their names have slashes, a folder on the way to one. */
  | "module"
  | "modules"
  | "worktrees"
  | "worktree"
  | "hooks"
  | "info"
  | "logs"
  | "objects"
  | "objects/info"
  /** A folder that passes while it is empty. */
  | "shorthands"
  /** Objects, refs and the like, under names that the user chooses. */
  | "data"
  | "held";

export interface GitStep {
  part: GitPart;
  hold?: Hold;
}

const DATA: GitStep = { part: "data" };
const held = (hold: Hold): GitStep => ({ part: "held", hold });

const FOLDERS = new Map<string, GitStep>([
  ["objects", { part: "objects" }],
  ["refs", DATA],
  ["reftable", DATA],
  ["rr-cache", DATA],
  ["lfs", DATA],
  ["lost-found", DATA],
  ["logs", { part: "logs" }],
  ["info", { part: "info" }],
  ["hooks", { part: "hooks" }],
  ["branches", { part: "shorthands" }],
  ["remotes", { part: "shorthands" }],
  ["modules", { part: "modules" }],
  ["worktrees", { part: "worktrees" }],
  // Their to-do lists have `exec` lines, and their options name merge programs.
  ["rebase-merge", held("git-operation")],
  ["rebase-apply", held("git-operation")],
  ["sequencer", held("git-operation")],
]);

const anyOf = (...names: string[]) => new RegExp(`^(?:${names.join("|")})(?:\\.lock)?$`);

const INERT_FILE = anyOf(
  "head",
  "(?:orig|fetch|merge|rebase|revert|cherry_pick|bisect)_head",
  "auto_merge",
  "merge_(?:msg|mode|rr|autostash)",
  "squash_msg",
  "(?:commit|tag|notes)_editmsg",
  "edit_description",
  "description",
  "packed-refs(?:\\.new)?",
  "shallow",
  "gc\\.(?:pid|log)",
  "locked",
);
const INERT_INFO = anyOf("exclude", "sparse-checkout", "refs(?:_\\w{6})?");
const INDEX = /^(?:index|sharedindex\.[0-9a-f]+)$/;
const OPERATION = /^(?:bisect_|index\.|next-index-|notes_merge_)/;

export const isGitDirectory = (part: GitPart | undefined) =>
  part === "top" || part === "module" || part === "worktree";

function fileAtTop(part: GitPart, name: string): GitStep {
  if (INERT_FILE.test(name)) return DATA;
  if (INDEX.test(name)) return held("git-index");
  if (name === "index.lock") return held("git-index-lock");
  if (name === "config" || name === "config.worktree") return held("git-config");
  if (part === "worktree" && name === "commondir") return held("git-commondir");
  if (part === "worktree" && name === "gitdir") return held("git-gitdir");
  return held(OPERATION.test(name) ? "git-operation" : "git-unknown");
}

function inertStep(part: GitPart, name: string, isFolder: boolean): GitStep | undefined {
  switch (part) {
    case "top":
    case "module":
    case "worktree":
      if (!isFolder) return fileAtTop(part, name);
      return FOLDERS.get(name) ?? (part === "module" && name !== "commondir" ? { part } : undefined);
    case "modules":
      return isFolder ? { part: "module" } : undefined;
    case "worktrees":
      return isFolder ? { part: "worktree" } : undefined;
    case "hooks":
      return held(!isFolder && name.endsWith(".sample") ? "git-sample" : "git-hook");
    case "info":
      return !isFolder && INERT_INFO.test(name) ? DATA : undefined;
    case "logs":
      return (isFolder ? name === "refs" : name === "head" || name === "head.lock") ? DATA : undefined;
    case "objects":
      return name === "info" ? { part: "objects/info" } : inertStep("data", name, isFolder);
    case "objects/info":
      return name.includes("alternates") ? undefined : inertStep("data", name, isFolder);
    case "data":
      return name === "refs" || name === "commondir" ? undefined : DATA;
    default:
      return undefined;
  }
}

/** @param name Folded. */
export function stepInGit(part: GitPart, name: string, kind: Kind): GitStep {
  // Git gives no ref or object such a name, and other tools look for theirs in any folder.
  if (name.startsWith(".") && !name.startsWith(".tmp-") && part !== "hooks") return held("git-unknown");
  const step = inertStep(part, name, kind === "folder");
  if (kind === "file" || kind === "folder") return step ?? held("git-unknown");
  return held(step?.hold === "git-hook" || step?.hold === "git-config" ? step.hold : "git-unknown");
}

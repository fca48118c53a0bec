import type { Hold } from "../guard/policy/verdict.ts";

/** Why a change waits, in the user's words. */
export const REASONS: Record<Hold | "link" | "blocked", string> = {
  "git-config": "git's config can name programs that git runs",
  "git-hook": "git runs its hooks",
  "git-sample": "a sample becomes a hook when it is renamed",
  "git-operation": "part of an unfinished rebase, cherry-pick or bisect, which can run commands",
  "git-index": "this index is malformed, or would make git write outside the working tree",
  "git-index-lock": "git's lock on the index",
  "git-unknown": "git may act on it, and it is not known to be inert",
  "git-file": "it tells git where to find this folder's config and hooks",
  "git-commondir": "it sends git to another config",
  "git-gitdir": "it tells git where a worktree is",
  "git-head": "it can make its folder a git repository",
  "hook-manager": "a hook manager acts on it at a commit",
  editor: "an editor acts on it when the folder is opened",
  shell: "a shell, a prompt or a version manager acts on it when the folder is entered",
  agent: "a coding agent acts on it when it starts",
  pinfold: "it holds Pinfold's own settings",
  "pointed-to": "a git config, or a link to a guarded file, leads here",
  credential: "it looks like a credential, so once on the host it is hidden from the yard",
  setting: "`hold` in pinfold.toml names it",
  link: "the link leads out of the shares, into a git directory or to a hidden file",
  blocked: "it depends on another held change, or the host changed the same file",
};

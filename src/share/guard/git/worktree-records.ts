import { parentOf } from "../../identity.ts";
import type { BytePath } from "../../tree.ts";
import type { HostFiles } from "../host-files.ts";
import type { Seen } from "../host-view.ts";
import { nameOf } from "../names.ts";
import type { Policy } from "../policy/policy.ts";
import { pathInFile } from "./repositories.ts";

/**
 * `git worktree prune`, and so `git gc`, deletes the record of each worktree that it cannot find, unless
 * the record is locked. Each side has worktrees that the other cannot find, so those are locked there.
 */

const REASON = Buffer.from("on the host, outside this yard\n");
/** Gives the made-up file an inode number of its own. */
const MADE_UP = 1n << 62n;

export function isWorktreeLock(policy: Policy, path: BytePath): boolean {
  return nameOf(path) === "locked" && policy.at(parentOf(path), "folder").git === "worktree";
}

/** Where the host's record says that the worktree's `.git` file is: empty if that is outside the shares. */
export function worktreeOf(host: HostFiles, record: BytePath): BytePath | undefined {
  const text = host.text(`${record}/gitdir`);
  if (!text) return undefined;
  const path = pathInFile(text);
  const { end, staysInShares } = host.follow(path.startsWith("/") ? path : `${record}/${path}`);
  return staysInShares ? end : "";
}

/** The lock that only the yard sees, on the record of a worktree outside the shares. */
export function madeUpLock(host: HostFiles, record: BytePath): Seen | undefined {
  const model = worktreeOf(host, record) === "" ? host.stat(`${record}/gitdir`) : undefined;
  if (!model) return undefined;
  return { attributes: { ...model, ino: model.ino ^ MADE_UP, size: BigInt(REASON.length) }, bytes: REASON };
}

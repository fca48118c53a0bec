import { isSoundIndex } from "../guard/git/index-file.ts";
import { gitFileTarget, hashBytesOf, isFreshConfig, isHead, pathInFile } from "../guard/git/repositories.ts";
import { climbsAfterName } from "../guard/links.ts";
import { foldPath, nameOf } from "../guard/names.ts";
import type { Parts } from "../guard/parts.ts";
import { isGitDirectory } from "../guard/policy/git-layout.ts";
import type { Place } from "../guard/policy/policy.ts";
import { parentOf } from "../identity.ts";
import type { BytePath } from "../tree.ts";

const PATH_MAX = 4096;

/** Where a path that git reads from a file leads, if it is plainly written and stays in the shares. */
function destination({ host }: Parts, folder: BytePath, target: BytePath | undefined): BytePath | undefined {
  if (!target || target.length > PATH_MAX || /[^ -\xff]/.test(target) || climbsAfterName(target))
    return undefined;
  const { end, staysInShares } = host.follow(target.startsWith("/") ? target : `${folder}/${target}`);
  return staysInShares ? end : undefined;
}

/** Whether a file that is held for what it might say does, with these bytes, say nothing dangerous. */
export function isInert(parts: Parts, path: BytePath, place: Place, bytes: Buffer): boolean {
  const { policy, host, hostView } = parts;
  const folder = parentOf(path);
  const text = () => bytes.toString("latin1");
  switch (place.hold) {
    case "git-index":
      return isSoundIndex(bytes, hashBytesOf(host, folder));
    case "git-config":
      return (
        place.git !== undefined &&
        place.key !== foldPath(`${policy.layout.repository}/.git/config`) &&
        isFreshConfig(text())
      );
    case "git-commondir":
      return pathInFile(text()) === "../..";
    case "git-gitdir": {
      const dotGit = destination(parts, folder, pathInFile(text()));
      return dotGit !== undefined && nameOf(dotGit) === ".git";
    }
    case "git-file": {
      const target = destination(parts, folder, gitFileTarget(text()));
      return target !== undefined && isGitDirectory(policy.at(target, "folder").git);
    }
    case "git-head":
      return !isHead(text()) && place.sight === "plain";
    case "credential":
      // What the host would hide stays in the yard, or the yard would lose its own file.
      return hostView.mayRead(path, place.sight, bytes);
    default:
      return false;
  }
}

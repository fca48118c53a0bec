import type { Kind } from "../guard/contents.ts";
import type { Parts } from "../guard/parts.ts";
import type { Hold } from "../guard/policy/verdict.ts";
import { isWithin, parentOf } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import { ABSENT, type Fingerprint, FOLDER, fingerprintIn } from "./fingerprint.ts";

/**
 * A new worktree checks out the repository's guarded files again. A twin, the same file at the same place
 * as in the repository, gives the host nothing that the user has not already got.
 */

const HAS_TWINS = new Set<Hold | undefined>([
  "hook-manager",
  "editor",
  "shell",
  "agent",
  "pinfold",
  "pointed-to",
  "setting",
  "git-config",
]);

/** The folders above a path under the worktrees root, any of which can be the top of a worktree. */
export function possibleTops({ policy }: Parts, path: BytePath): BytePath[] {
  const { worktrees } = policy.layout;
  const tops: BytePath[] = [];
  for (let top = parentOf(path); top !== worktrees && isWithin(top, worktrees); top = parentOf(top))
    tops.push(top);
  return tops;
}

export function isTwin(
  parts: Parts,
  path: BytePath,
  kind: Kind,
  fingerprint: () => Fingerprint,
  tops: BytePath[],
) {
  const { policy, hostView, inner } = parts;
  const mayBeTwin = (each: BytePath) => {
    const { hold, git } = policy.at(each, kind);
    return git === undefined && HAS_TWINS.has(hold);
  };
  if (kind === "special" || !mayBeTwin(path)) return false;
  return tops.some((top) => {
    const original = policy.layout.repository + path.slice(top.length);
    // A hidden original must not confirm a guess at its contents.
    return mayBeTwin(original) && hostView.look(original) && fingerprintIn(inner, original) === fingerprint();
  });
}

function holdsOnlyTwins(parts: Parts, path: BytePath, original: BytePath): boolean {
  const { inner } = parts;
  const found = fingerprintIn(inner, path);
  if (found !== FOLDER) return found === ABSENT || found === fingerprintIn(inner, original);
  return inner
    .list(path)
    .every(({ name }) => holdsOnlyTwins(parts, `${path}/${name}`, `${original}/${name}`));
}

/**
 * A `.git` file makes its folder a working tree, in which a relative hooks path or filter comes alive.
 * The yard may have filled those places beforehand, while they were innocent.
 */
export function mayBecomeWorkingTree(parts: Parts, top: BytePath): boolean {
  const { host, policy, marker } = parts;
  const { repository } = policy.layout;
  return [...marker.inEveryTree].every(([path, { hold }]) => {
    if (!hold) return true;
    const { end, passed } = host.follow(`${top}/${path}`);
    const original = host.follow(`${repository}/${path}`).end;
    if (passed.some((place) => host.is("link", place))) return false;
    if (!host.stat(end)) return true;
    return host.contains(original) && holdsOnlyTwins(parts, end, original);
  });
}

import { posix } from "node:path";
import picomatch from "picomatch";
import { isWithin } from "../../identity.ts";
import { type BytePath, toBytePath } from "../../tree.ts";
import { foldPath } from "../names.ts";

export interface Layout {
  /** Real paths. */
  shares: BytePath[];
  repository: BytePath;
  worktrees: BytePath;
}

export interface GuardSettings {
  show: string[];
  hide: string[];
  hold: string[];
}

export type PathTest = (path: BytePath) => boolean;

const never: PathTest = () => false;
const compile = (globs: string[]) => picomatch(globs, { dot: true, nonegate: true });

/** A path from the top of the repository or, under the worktrees root, from the top of a worktree. */
export function fromTop(path: BytePath, { repository, worktrees }: Omit<Layout, "shares">): BytePath {
  if (isWithin(path, repository)) return path.slice(repository.length + 1);
  if (!isWithin(path, worktrees)) return posix.relative(repository, path);
  const slash = path.indexOf("/", worktrees.length + 1);
  return slash < 0 ? "" : path.slice(slash + 1);
}

/** For `show`, which opens the guard and so matches as little as it can: from the top, as spelt. */
export function narrowTest(globs: string[], layout: Layout): PathTest {
  if (globs.length === 0) return never;
  const matches = compile(globs.map(toBytePath));
  return (path) => matches(fromTop(path, layout));
}

/** For `hide` and `hold`, given folded paths. As in .gitignore, a glob with no slash matches at any depth. */
export function wideTest(globs: string[], layout: Layout): PathTest {
  if (globs.length === 0) return never;
  const folded = globs.map((glob) => foldPath(toBytePath(glob)));
  const tops = { repository: foldPath(layout.repository), worktrees: foldPath(layout.worktrees) };
  const matchesName = compile(folded.filter((glob) => !glob.includes("/")));
  const matchesFromTop = compile(folded);
  // A worktree can be at any depth under its root.
  const matchesEnd = compile(folded.map((glob) => `**/${glob}`));
  return (key) =>
    matchesName(posix.basename(key)) ||
    (isWithin(key, tops.worktrees)
      ? matchesEnd(key.slice(tops.worktrees.length + 1))
      : matchesFromTop(fromTop(key, tops)));
}

/** The folders on the way to what the globs match. */
export function foldersOnTheWay(globs: string[]): string[] {
  return globs.flatMap((glob) => {
    const names = glob.split("/").slice(0, -1);
    return names.flatMap((name, at) => (name === "**" ? [] : names.slice(0, at + 1).join("/")));
  });
}

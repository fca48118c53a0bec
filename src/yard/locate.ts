import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { PinfoldError } from "../host/errors.ts";
import { shellQuote } from "../host/text.ts";
import { contains, type Yard, yardOf } from "./paths.ts";
import { allYardRecords } from "./record.ts";

const WORKTREES_SUFFIX = "-worktrees";
const MAX_GIT_FILE_BYTES = 8192;

export function workingFolder(): string {
  try {
    return realpathSync.native(process.cwd());
  } catch {
    throw new PinfoldError("The current folder no longer exists.", "Change to the repository's folder.");
  }
}

function ancestors(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...ancestors(dirname(folder))];
}

const gitEntry = (folder: string) => lstatSync(join(folder, ".git"), { throwIfNoEntry: false });

/**
 * Finds the yard that a folder belongs to. Only where things lie decides it: what a `.git` file says is
 * never taken as a share, because a yard could have written it.
 */
export function locateYard(folder = workingFolder()): Yard {
  let linked: string | undefined;
  for (const candidate of ancestors(folder)) {
    const entry = gitEntry(candidate);
    if (entry && !entry.isFile()) {
      // A repository further up, such as one of dotfiles, does not own every worktree below it.
      if (linked && !contains(candidate, gitFolderOf(linked) ?? candidate)) break;
      return yardAround(yardOf(candidate));
    }
    // A submodule or a linked worktree belongs to a repository further up.
    if (entry) linked = candidate;
    const owner = candidate.slice(0, -WORKTREES_SUFFIX.length);
    if (candidate.endsWith(WORKTREES_SUFFIX) && gitEntry(owner) && realpathSync.native(owner) === owner) {
      return yardAround(yardOf(owner));
    }
  }
  const sharing = allYardRecords().find(({ shares }) => shares.some((share) => contains(share, folder)));
  if (sharing) return yardOf(sharing.repository);
  throw linked
    ? strayWorktree(linked)
    : new PinfoldError(
        `${folder} is not in a git repository.`,
        "Change to a repository's folder, or make one here with `git init`.",
      );
}

/** A yard may have made a repository inside its own, to get a new yard that hides and holds less. */
function yardAround(own: Yard): Yard {
  if (existsSync(own.record)) return own;
  const others = allYardRecords().map(({ repository }) => yardOf(repository));
  const holds = ({ repository, worktrees }: Yard) =>
    contains(repository, own.repository) || contains(worktrees, own.repository);
  return others.find(holds) ?? own;
}

function gitFolderOf(worktree: string): string | undefined {
  if (Number(gitEntry(worktree)?.size) > MAX_GIT_FILE_BYTES) return undefined;
  const written = /^gitdir: (.+?)\r?$/m.exec(readFileSync(join(worktree, ".git"), "utf8"))?.[1];
  const path = written && resolve(worktree, written);
  return path && existsSync(path) ? realpathSync.native(path) : undefined;
}

function strayWorktree(worktree: string): PinfoldError {
  const main = /^(.*)\/\.git\/worktrees\/[^/]+$/.exec(gitFolderOf(worktree) ?? "")?.[1];
  if (!main) {
    return new PinfoldError(
      `${worktree} keeps its git folder elsewhere, where a yard could not see it.`,
      "Use a clone that has its own .git folder.",
    );
  }
  const home = join(`${main}${WORKTREES_SUFFIX}`, basename(worktree));
  return new PinfoldError(
    `${worktree} is a worktree of ${main}, outside the folders that its yard sees.`,
    `Move it with: mkdir -p ${shellQuote(dirname(home))} && git worktree move ${shellQuote(worktree)} ${shellQuote(home)}\n` +
      `Or add it to \`shares\` in ${join(main, "pinfold.toml")}.`,
  );
}

/** The yard of the repository at `path`, which may be gone by now. By default, the current folder's. */
export function namedYard(path: string | undefined): Yard {
  if (path === undefined) return locateYard();
  const known = allYardRecords().find(({ repository }) => repository === resolve(path));
  if (known) return yardOf(known.repository);
  if (!existsSync(path)) throw new PinfoldError(`${path} has no yard.`, "`pinfold ls` lists the yards.");
  return locateYard(realpathSync.native(path));
}

import { isWithin, parentOf } from "../identity.ts";
import type { Attributes, BytePath } from "../tree.ts";
import { type Kind, kindOf } from "./contents.ts";
import { isWorktreeLock, worktreeOf } from "./git/worktree-records.ts";
import type { Parts } from "./parts.ts";
import type { Hold } from "./policy/verdict.ts";

/** The host runs nothing more for the lack of one of these. */
const FREE_TO_DELETE = new Set<Hold | undefined>([
  undefined,
  "git-sample",
  "git-operation",
  "git-index",
  "git-index-lock",
  "git-head",
]);

/** Says whether one operation may go straight to the host, given what is there now. */
export class Gate {
  constructor(private readonly parts: Parts) {}

  /** Why what the host has at this path is guarded, under this name or as a hard link of another. */
  holdOn(path: BytePath, onHost: Attributes): Hold | undefined {
    const { policy, survey } = this.parts;
    return (
      policy.at(path, kindOf(onHost)).hold ?? (survey.guardedNameOf(path, onHost) ? "pointed-to" : undefined)
    );
  }

  /** Whether a thing of this kind may be made at the path, replace what is there, or be changed. */
  mayWrite(path: BytePath, kind: Kind): boolean {
    const { policy, store, inner } = this.parts;
    if (store.get(path) || policy.at(path, kind).hold) return false;
    if (store.get(parentOf(path)) && !this.isFolderOnBothSides(parentOf(path))) return false;
    const onHost = inner.stat(path);
    return !onHost || !this.holdOn(path, onHost);
  }

  /** For what the host has at this path, which is not a folder and is not hidden. */
  mayDelete(path: BytePath, onHost: Attributes): boolean {
    const { policy } = this.parts;
    if (isWorktreeLock(policy, path) && this.needsLockOnHost(parentOf(path))) return false;
    const { hold } = policy.at(path, kindOf(onHost));
    // A link with a credential's name is what keeps its target hidden.
    return FREE_TO_DELETE.has(hold) || (hold === "credential" && kindOf(onHost) === "file");
  }

  /** Whether the host may do this rename in one step: nothing guarded leaves, arrives or is replaced. */
  mayRename(from: BytePath, to: BytePath, source: Attributes): boolean {
    const { store, host, inner, policy } = this.parts;
    const kind = kindOf(source);
    if (store.get(from) || isWorktreeLock(policy, from) || !this.mayWrite(to, kind)) return false;
    if (kind === "folder") {
      const touched = [...store.entries.keys()].some((path) => isWithin(path, from) || isWithin(path, to));
      if (touched || host.entries(to).length > 0) return false;
    }

    const arrivals: BytePath[] = [];
    const mayMove = (rest: BytePath, each: Kind): boolean => {
      if (policy.at(from + rest, each).hold || policy.at(to + rest, each).hold) return false;
      if (each === "link") arrivals.push(to + rest);
      if (each !== "folder") return true;
      // The tree's `list` fails on a folder that cannot be read, and so cannot be vouched for.
      return inner.list(from + rest).every(({ name, attributes }) => {
        const path = `${rest}/${name}`;
        return !this.holdOn(from + path, attributes) && mayMove(path, kindOf(attributes));
      });
    };
    if (this.holdOn(from, source) || !mayMove("", kind)) return false;
    return arrivals.every((link) => this.parts.links.mayArrive(link, from, to));
  }

  private isFolderOnBothSides(path: BytePath): boolean {
    const inYard = this.parts.view.stat(path);
    return inYard !== undefined && kindOf(inYard) === "folder" && this.parts.host.is("folder", path);
  }

  /** A worktree that the host cannot find keeps the lock that `git worktree add` starts with. */
  private needsLockOnHost(record: BytePath): boolean {
    const { store, host } = this.parts;
    const held = store.get(`${record}/gitdir`);
    if (held) return held.item !== undefined;
    const dotGit = worktreeOf(host, record);
    return !!dotGit && !host.stat(dotGit);
  }
}

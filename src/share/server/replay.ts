import { constants } from "node:fs";
import type { Replay, ReplayPlace } from "../../link/share.ts";
import { EMPTY, encodeEntry } from "../fuse/replies.ts";
import type { Mutation } from "../fuse/requests.ts";
import { type BytePath, fsError } from "../tree.ts";
import { Folder, type Link, type Node } from "./nodes.ts";
import type { View } from "./view.ts";

/**
 * While the guest repeats a change of the host's, to raise events for its watchers, the host shows it the
 * names as they were before that change, and does nothing that it asks. None of it may be cached.
 */

const UNCACHED = { name: 0, attributes: 0 };
const STAND_IN_MODE = 0o755;

interface Step extends Link {
  /** What had that name. A stand-in is made for a file that the guest did not know. */
  was: Node | "stand-in" | "absent";
  shown?: boolean;
}

export interface Script {
  replay: Replay;
  at: Step;
  to?: Step;
  /** The folders on the way, which may have been moved or removed since. */
  approach: Step[];
}

export interface Change {
  kind: Replay["kind"];
  isFolder: boolean;
  at: Link;
  to?: Link;
}

/** Call it before the change is made to the nodes. A change in a git directory is not replayed. */
export function writeScript(view: View, { kind, isFolder, at, to }: Change): Script | undefined {
  const place = placeOf(view, at);
  if (!place) return undefined;
  const known = at.folder.children.get(at.name);
  const approach = approachTo(at.folder);
  if (kind !== "rename") {
    const was = kind === "create" ? "absent" : ((kind === "remove" ? known : undefined) ?? "stand-in");
    return { replay: { kind, isFolder, at: place }, at: { ...at, was }, approach };
  }
  const target = to && placeOf(view, to);
  if (!target) return undefined;
  return {
    replay: { kind, isFolder, at: place, to: target },
    at: { ...at, was: known ?? "stand-in" },
    to: { ...to, was: to.folder.children.get(to.name) ?? "absent" },
    approach: [...approach, ...approachTo(to.folder)],
  };
}

function placeOf(view: View, { folder, name }: Link): ReplayPlace | undefined {
  const path = view.nodes.pathOf(folder);
  const split = path === undefined ? undefined : view.split(path);
  if (!split || view.volatilityOf(`${path}/${name}`) !== "ordinary") return undefined;
  return { share: split.share, folder: split.below, node: folder.id, name };
}

function approachTo(last: Folder): Step[] {
  const steps: Step[] = [];
  for (let was = last; was.parent; was = was.parent) steps.push({ folder: was.parent, name: was.name, was });
  return steps;
}

const isAt = (step: Step | undefined, folder: number, name: BytePath) =>
  step?.folder.id === folder && step.name === name;

/** Returns undefined when the truth will do. */
export function replayLookup(view: View, script: Script, folder: number, name: BytePath): Buffer | undefined {
  const step = [script.at, script.to, ...script.approach].find((each) => isAt(each, folder, name));
  if (!step) return undefined;
  const { kind, isFolder } = script.replay;
  const now = step.folder.children.get(name);
  const isRenamedOrRemoved =
    (step === script.at || step === script.to) && kind !== "write" && kind !== "touch";
  if (now && !isRenamedOrRemoved && (now === step.was || step === script.at)) return undefined;
  // The kernel unmounts whatever is under a folder that it is told has gone, so one in use is not denied.
  if (now instanceof Folder && now.children.size > 0 && now !== script.at.was) return undefined;
  step.shown = true;
  if (step.was === "absent") return encodeEntry({ node: 0, lifetimes: UNCACHED });
  return pretendEntry(view, step.was === "stand-in" ? standIn(view, isFolder) : step.was);
}

export function replayMutation(view: View, script: Script, folder: number, request: Mutation): Buffer {
  const { kind, isFolder } = script.replay;
  const { op } = request;
  // Unless it was shown the old name, the kernel would be acting on a file that is really there.
  if ("name" in request && isAt(script.at, folder, request.name) && script.at.shown) {
    if (kind === "create" && (op === "mknod" || op === "mkdir"))
      return pretendEntry(view, standIn(view, isFolder));
    if (kind === "remove" && (op === "unlink" || op === "rmdir")) return EMPTY;
    if (op === "rename" && script.to?.shown && isAt(script.to, request.toFolder, request.toName))
      return EMPTY;
  }
  throw fsError("EBUSY");
}

function standIn(view: View, isFolder: boolean): Node {
  if (view.isFull) throw fsError("ENFILE");
  return view.nodes.make((isFolder ? constants.S_IFDIR : constants.S_IFREG) | STAND_IN_MODE);
}

function pretendEntry(view: View, node: Node): Buffer {
  const attributes = view.attributesOf(node);
  // The name that it is shown under is one more than it has.
  const shown = { ...attributes, nlink: attributes.nlink + 1n };
  return encodeEntry({ node: view.nodes.hand(node), attributes: shown, lifetimes: UNCACHED });
}

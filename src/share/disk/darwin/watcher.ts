import { contains } from "../../../link/paths.ts";
import { identityOf, isFolder } from "../../identity.ts";
import { type Attributes, type BytePath, toBytePath } from "../../tree.ts";
import { splitPath } from "../calls.ts";
import type { WatchEvent, Watcher } from "../watcher.ts";
import { isLocal } from "./abi.ts";
import { darwinCalls, inFolder, type OwnChange, ownChanges } from "./calls.ts";
import { type EventStream, Flag, streamEvents } from "./fsevents.ts";

/** More than an event is ever late by, short of being dropped. */
const LATE_EVENT_MS = 10_000;
const EVENTS_WERE_LOST = Flag.mustRescan | Flag.rootChanged | Flag.mounted | Flag.unmounted;
const NO_WATCH = -1;
/** The first half of a rename never has it, so the second is taken for an arrival from elsewhere. */
const UNPAIRED = 0;

function look(path: BytePath): Attributes | undefined {
  try {
    return darwinCalls.pinned<Attributes | undefined>(
      path,
      (pin) => pin.attributes(),
      () => undefined,
    );
  } catch {
    // What cannot be reached is, to the guest, not there.
    return undefined;
  }
}

/** The flags do not say in which order things happened, so what is on disk now decides. */
function kindsOf(flags: number, isThere: boolean): WatchEvent["kind"][] {
  if (!isThere) return ["removed"];
  const contents = flags & Flag.modified ? "written" : "touched";
  // A file that was only moved away and back is the same one, and may have been written meanwhile.
  if (flags & Flag.renamed) return ["movedTo", contents];
  return flags & (Flag.created | Flag.removed) ? ["created", contents] : [contents];
}

/** Turns FSEvents' reports, which are by path and for whole trees, into those of a watch on each folder. */
export class FsEventsWatcher implements Watcher {
  readonly ranOut = false;
  private readonly stream: EventStream;
  private readonly watchOf = new Map<string, number>();
  private readonly folders = new Map<number, { identity: string; path: BytePath }>();
  private events: WatchEvent[] = [];
  private lastNumber = 0;
  private movedFolderAt = Number.NEGATIVE_INFINITY;
  private listener = () => {};
  private timer: NodeJS.Immediate | undefined;
  private readonly onOwnChange = (change: OwnChange) => this.takeOwn(change);

  constructor(private readonly shares: BytePath[]) {
    this.stream = streamEvents(shares, (path, flags) => this.take(toBytePath(path), flags));
    ownChanges.on("change", this.onOwnChange);
  }

  onEvents(listener: () => void): void {
    this.listener = listener;
  }

  add(path: BytePath): number | undefined {
    const attributes = look(path);
    if (!attributes || this.watchOf.has(identityOf(attributes))) return undefined;
    try {
      if (!inFolder(path, isLocal)) return undefined;
    } catch {
      return undefined;
    }
    const [watch, identity] = [++this.lastNumber, identityOf(attributes)];
    this.watchOf.set(identity, watch);
    this.folders.set(watch, { identity, path });
    return watch;
  }

  remove(watch: number): void {
    this.watchOf.delete(this.folders.get(watch)?.identity ?? "");
    this.folders.delete(watch);
  }

  drain(): WatchEvent[] {
    return this.events.splice(0);
  }

  flush(): Promise<void> {
    return this.stream.flush();
  }

  close(): void {
    this.listener = () => {};
    ownChanges.off("change", this.onOwnChange);
    this.stream.stop();
  }

  private take(path: BytePath, flags: number): void {
    if (flags & EVENTS_WERE_LOST) this.push({ kind: "overflow", watch: NO_WATCH });
    if (this.shares.includes(path)) {
      this.takeForShare(path, flags);
      return;
    }
    const attributes = look(path);
    const isThere = attributes !== undefined && !darwinCalls.isMisspelled(path);
    const wasFolder = isThere ? isFolder(attributes) : (flags & Flag.isFolder) !== 0;
    const isPlaced = this.report(path, kindsOf(flags, isThere), wasFolder);
    // The guest may have moved the folder between the host's change and this news of it.
    if (!isPlaced && performance.now() - this.movedFolderAt < LATE_EVENT_MS) {
      this.push({ kind: "overflow", watch: NO_WATCH });
    }
  }

  private takeForShare(share: BytePath, flags: number): void {
    const kind = flags & (Flag.rootChanged | Flag.renamed | Flag.removed) ? "folderMoved" : "touched";
    for (const [watch, { path }] of this.folders) if (path === share) this.push({ kind, watch });
  }

  private takeOwn(change: OwnChange): void {
    if (!this.shares.some((share) => contains(share, change.path))) return;
    if (change.kind !== "moved") {
      this.report(change.path, [change.kind], change.isFolder ?? false);
      return;
    }
    const moved = look(change.to);
    const [wasFolder, cookie] = [moved !== undefined && isFolder(moved), ++this.lastNumber];
    if (wasFolder) this.movedFolderAt = performance.now();
    this.report(change.path, ["movedFrom"], wasFolder, cookie);
    this.report(change.to, ["movedTo"], wasFolder, cookie);
  }

  /** Returns whether the path is in a watched folder. */
  private report(path: BytePath, kinds: WatchEvent["kind"][], isFolder: boolean, cookie = UNPAIRED): boolean {
    const [folder, name] = splitPath(path);
    const above = look(folder);
    const watch = above && this.watchOf.get(identityOf(above));
    if (watch === undefined) return false;
    for (const kind of kinds) this.push({ kind, watch, name, isFolder, cookie });
    return true;
  }

  private push(event: Pick<WatchEvent, "kind" | "watch"> & Partial<WatchEvent>): void {
    this.events.push({ name: "", isFolder: false, cookie: UNPAIRED, ...event });
    this.timer ??= setImmediate(() => {
      this.timer = undefined;
      this.listener();
    });
  }
}

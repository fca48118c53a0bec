import type { WatchEvent } from "../disk/watcher.ts";
import { isWithin } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import { Folder, type Link, type Node } from "./nodes.ts";
import type { Orders } from "./orders.ts";
import { Reconciler } from "./reconciler.ts";
import type { View } from "./view.ts";

/** File times come from a clock that ticks this coarsely. */
export const CLOCK_TICK_MS = 20;
const RECOVER_AFTER_MS = 20;
/** Past this many paths, the whole of each share is refreshed. */
const MAX_REFRESHES = 10_000;

type Located = WatchEvent & Link;

/**
 * Reads the watcher's events. It does so before each request and after it, so that the events which a
 * request causes are told apart from the host's, and are not sent back to the guest.
 */
export class HostChanges {
  /** What a layer has changed on the guest's behalf since the last look at the events. */
  readonly claimed = new Set<BytePath>();
  readonly reconciler: Reconciler;
  private readonly refreshes = new Set<BytePath>();
  private caughtUpAt = Date.now();
  private missedSince: number | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly view: View,
    private readonly orders: Orders,
    private readonly onChange: (path?: BytePath) => void,
  ) {
    this.reconciler = new Reconciler(view, orders);
  }

  /** @param own The paths and the nodes that the guest's last request changed. */
  catchUp(own: readonly (BytePath | Node)[] = []): void {
    const startedAt = Date.now();
    const events = this.view.options.watcher.drain();
    if (events.length > 0) this.take(events, own);
    this.view.files.closedWriters.clear();
    this.claimed.clear();
    this.caughtUpAt = startedAt;
    if (!this.orders.isBacklogged) this.refreshNow();
    if (this.reconciler.lost.size > 0) this.recoverSoon();
  }

  /** Catches up, and makes good now whatever was missed. */
  recover(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.catchUp();
    this.refreshNow();
    const { missedSince, reconciler, view } = this;
    this.missedSince = undefined;
    if (missedSince !== undefined) {
      for (const node of view.nodes.all()) {
        if (node instanceof Folder && node.watch !== undefined) reconciler.rescan(node, missedSince);
      }
    }
    // Nothing reports that a share's own folder has been made again.
    for (const share of view.nodes.shares) {
      if (share.watch !== undefined) continue;
      view.watch(share);
      if (share.watch !== undefined) reconciler.lost.add(share);
    }
    // Every old watch goes first, since two of these folders may have changed places.
    for (const folder of reconciler.lost) view.unwatch(folder);
    for (const folder of reconciler.lost) {
      reconciler.lost.delete(folder);
      reconciler.watchAgain(folder);
      reconciler.rescan(folder, Number.POSITIVE_INFINITY);
    }
  }

  /** Has the guest look again at a path. A layer may call this in the middle of a request. */
  refresh(path: BytePath): void {
    if (this.refreshes.size < MAX_REFRESHES) this.refreshes.add(path);
    else for (const share of this.view.options.shares) this.refreshes.add(share);
    this.recoverSoon();
  }

  /** The folder is no longer the one that was watched. */
  lose(folder: Folder): void {
    this.view.unwatch(folder);
    this.reconciler.lost.add(folder);
    this.recoverSoon();
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private refreshNow(): void {
    for (const path of this.refreshes) {
      this.refreshes.delete(path);
      this.reconciler.refresh(path);
    }
  }

  private recoverSoon(): void {
    this.orders.hintsAreStale = true;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      if (this.orders.isBacklogged) this.recoverSoon();
      else this.recover();
    }, RECOVER_AFTER_MS).unref();
  }

  private take(events: WatchEvent[], own: readonly (BytePath | Node)[]): void {
    const hosts: Located[] = [];
    const guests = new Map<string, Link>();
    const backlog = this.orders.isBacklogged;
    for (const event of events) {
      const folder = this.view.watched.get(event.watch);
      if (event.kind === "overflow") this.miss();
      if (!folder) continue;
      const located = { ...event, folder };
      if (event.name === "") this.takeOwnEvent(folder, event);
      else if (this.isGuests(located, own)) guests.set(`${event.watch}/${event.name}`, located);
      else hosts.push(located);
    }
    const arrivals = new Map(hosts.filter(({ kind }) => kind === "movedTo").map((to) => [to.cookie, to]));
    const paired = new Set<Located>();
    for (const event of hosts) {
      const path = this.view.nodes.pathOf(event.folder);
      if (path === undefined) continue;
      this.onChange(`${path}/${event.name}`);
      const to = event.kind === "movedFrom" ? arrivals.get(event.cookie) : undefined;
      if (to) paired.add(to);
      if (backlog) this.postpone();
      else if (!paired.has(event)) this.apply(event, to);
    }
    for (const { folder, name } of guests.values()) this.reconciler.verify({ folder, name });
  }

  private miss(): void {
    this.onChange();
    this.postpone();
  }

  /** What has changed since the last look is left to a comparison of every folder. */
  private postpone(): void {
    this.missedSince ??= this.caughtUpAt - CLOCK_TICK_MS;
    this.recoverSoon();
  }

  /** An event about the folder itself. Its parent's watch, if there is one, reports the rest. */
  private takeOwnEvent(folder: Folder, { kind }: WatchEvent): void {
    const isReportedAbove = folder.parent?.watch !== undefined;
    if (kind === "watchEnded" || (kind === "folderMoved" && !isReportedAbove)) this.lose(folder);
    else if (!isReportedAbove) this.orders.invalidate(["attributes", folder.id]);
  }

  private isGuests({ folder, name, kind }: Located, own: readonly (BytePath | Node)[]): boolean {
    const node = folder.children.get(name);
    if (node && kind === "closed" && this.view.files.closedWriters.has(node)) return true;
    if (own.length === 0 && this.claimed.size === 0) return false;
    const path = `${this.view.nodes.pathOf(folder)}/${name}`;
    if (this.claimed.has(path)) return true;
    return own.some((each) => (typeof each === "string" ? isWithin(path, each) : each === node));
  }

  private apply({ kind, folder, name, isFolder }: Located, to: Link | undefined): void {
    const { reconciler } = this;
    const at = { folder, name };
    if (to) reconciler.renamed(at, { folder: to.folder, name: to.name }, isFolder);
    else if (kind === "created") reconciler.created(at);
    else if (kind === "movedTo") reconciler.arrived(at);
    else if (kind === "removed" || kind === "movedFrom") reconciler.removed(at, isFolder);
    else if (kind === "written") reconciler.changed(at, "write");
    else reconciler.changed(at, kind === "closed" ? "close" : "touch");
  }
}

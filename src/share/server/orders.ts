import { ProtocolError } from "../../link/frames.ts";
import { type Invalidation, MAX_REPLAYS, type Order } from "../../link/share.ts";
import type { Script } from "./replay.ts";

const INVALIDATIONS_PER_ORDER = 500;
/** Past this many, single changes are no longer queued; the folders are compared with the disk instead. */
const MAX_INVALIDATIONS = 50_000;
/** Past this many, watchers miss events, as they do when their own queue overflows. */
const MAX_QUEUED_REPLAYS = 16_384;
/** A command waits for this many replays, so that it does not get events from before its time. */
const AWAITED_REPLAYS = 64;
const MAX_STALE_NODES = 64;
const MAX_QUEUED_LISTS = 1024;
/** Invalidations wait behind them. */
const LISTS_PER_ORDER = 16;
const REPEAT_AFTER_MS = 100;
/** Longer than a request takes to cross and be made again, also under emulation. */
const QUIET_MS = 20;
const LOOK_INTERVAL_MS = 1000;
const SHRINK_INTERVAL_MS = 5000;

type Listing = NonNullable<Order["list"]>[number];

function takeFirst<Value>(queue: Map<string, Value>, count: number): Value[] {
  const taken: Value[] = [];
  for (const [key, value] of queue) {
    queue.delete(key);
    if (taken.push(value) === count) break;
  }
  return taken;
}

/** What the guest has yet to be told. One order is under way at a time, and the rest gather behind it. */
export class Orders {
  /** Whether the relay must drop all its hints. Whoever tells it so clears this. */
  hintsAreStale = false;
  /** The same for the hints about some nodes. */
  readonly staleNodes = new Set<number>();
  /** The replays of the order that is under way. */
  scripts: Script[] = [];

  private readonly invalidations = new Map<string, Invalidation>();
  private readonly repeats = new Map<string, Invalidation>();
  private readonly replays: Script[] = [];
  private readonly queuedWrites = new Set<string>();
  private readonly lists = new Map<string, Listing>();
  private extras: Order = {};
  private underWay: Order | undefined;
  private readonly done = { invalidations: 0, replays: 0, orders: 0 };
  private waiters: { isDue(): boolean; resolve(): void }[] = [];
  private repeatTimer: NodeJS.Timeout | undefined;
  private quietTimer: NodeJS.Timeout | undefined;
  private invalidatedAt = Number.NEGATIVE_INFINITY;
  private lookedAt = Number.NEGATIVE_INFINITY;
  private queuedAtLook = 0;
  private sendIsPlanned = false;
  private isFinishing = false;
  private takesLists = true;
  private shrunkAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly send: (order: Order) => void) {}

  get isHeldBack(): boolean {
    return this.quietTimer !== undefined;
  }

  get isBusy(): boolean {
    return this.underWay !== undefined;
  }

  get isBacklogged(): boolean {
    return this.invalidations.size > MAX_INVALIDATIONS;
  }

  /**
   * @param racesWithReply A reply that this makes false may still be on its way, and the kernel could
   * apply that second. So it is sent again a little later.
   */
  invalidate(invalidation: Invalidation, racesWithReply = false): void {
    if (this.isFinishing) return;
    const key = invalidation.join("/");
    this.invalidations.set(key, invalidation);
    if (this.staleNodes.size < MAX_STALE_NODES) this.staleNodes.add(invalidation[1]);
    else this.hintsAreStale = true;
    this.planSend();
    if (!racesWithReply) return;
    this.repeats.set(key, invalidation);
    this.repeatTimer ??= setTimeout(() => this.repeat(), REPEAT_AFTER_MS).unref();
  }

  replay(script: Script): void {
    if (this.isFinishing || this.replays.length >= MAX_QUEUED_REPLAYS) return;
    const { kind, at } = script.replay;
    if (kind === "write" || kind === "touch") {
      const key = `${kind}/${at.node}/${at.name}`;
      if (this.queuedWrites.has(key)) return;
      this.queuedWrites.add(key);
    } else {
      this.queuedWrites.clear();
    }
    this.replays.push(script);
    this.planSend();
  }

  list(listing: Listing): void {
    if (!this.takesLists || this.lists.size >= MAX_QUEUED_LISTS) return;
    this.lists.set(`${listing.share}${listing.folder}`, listing);
    this.planSend();
  }

  /** Until `reopen`. A listing has the guest learn of folders, which a suspension has to know beforehand. */
  stopListing(): void {
    this.takesLists = false;
    this.lists.clear();
  }

  shrink(): void {
    if (performance.now() - this.shrunkAt < SHRINK_INTERVAL_MS) return;
    this.shrunkAt = performance.now();
    this.extras.shrink = true;
    this.planSend();
  }

  /** Sends nothing for a moment. Returns whether the guest has just been invalidating. */
  holdBack(): boolean {
    clearTimeout(this.quietTimer);
    this.quietTimer = setTimeout(() => {
      this.quietTimer = undefined;
      this.sendNext();
    }, QUIET_MS);
    return this.underWay?.invalidate !== undefined || performance.now() - this.invalidatedAt < QUIET_MS;
  }

  /** Resolves when the guest has done this, in the next order. */
  request(extras: Pick<Order, "mount" | "flush">): Promise<void> {
    Object.assign(this.extras, extras);
    const orders = this.done.orders + (this.underWay ? 2 : 1);
    return this.waitUntil(() => this.done.orders >= orders);
  }

  /** Resolves when the guest has dropped all that has been invalidated so far. */
  settle(): Promise<void> {
    this.repeat();
    const { done, underWay } = this;
    const invalidations = done.invalidations + (underWay?.invalidate?.length ?? 0) + this.invalidations.size;
    const pendingReplays = this.scripts.length + this.replays.length;
    const replays = pendingReplays <= AWAITED_REPLAYS ? done.replays + pendingReplays : 0;
    return this.waitUntil(() => done.invalidations >= invalidations && done.replays >= replays);
  }

  /** Takes no more changes, and resolves when the guest has been told of all that it has taken. */
  finish(): Promise<void> {
    this.repeat();
    this.isFinishing = true;
    return this.waitUntil(() => this.invalidations.size === 0 && this.replays.length === 0);
  }

  /** Takes back `finish`, and says whether there was one. */
  reopen(): boolean {
    const { isFinishing } = this;
    this.isFinishing = false;
    this.takesLists = true;
    return isFinishing;
  }

  /** The guest has answered the order that was under way. */
  confirm(nobodyWatches: boolean): void {
    if (!this.underWay) throw new ProtocolError("the VM answered an order that was never given");
    this.done.invalidations += this.underWay.invalidate?.length ?? 0;
    this.done.replays += this.scripts.length;
    this.done.orders++;
    if (this.underWay.lookForWatchers) {
      // Only what was queued before the guest looked: a watcher may have started since.
      if (nobodyWatches) this.done.replays += this.replays.splice(0, this.queuedAtLook).length;
      this.queuedWrites.clear();
      this.lookedAt = performance.now();
    }
    if (this.underWay.invalidate) this.invalidatedAt = performance.now();
    this.underWay = undefined;
    this.scripts = [];
    const due = this.waiters.filter((waiter) => waiter.isDue());
    this.waiters = this.waiters.filter((waiter) => !due.includes(waiter));
    for (const waiter of due) waiter.resolve();
    this.sendNext();
  }

  private waitUntil(isDue: () => boolean): Promise<void> {
    if (isDue()) return Promise.resolve();
    const waited = new Promise<void>((resolve) => this.waiters.push({ isDue, resolve }));
    this.sendNext();
    return waited;
  }

  private repeat(): void {
    clearTimeout(this.repeatTimer);
    this.repeatTimer = undefined;
    for (const invalidation of this.repeats.values()) this.invalidate(invalidation);
    this.repeats.clear();
  }

  private planSend(): void {
    if (this.sendIsPlanned || this.underWay) return;
    this.sendIsPlanned = true;
    setImmediate(() => {
      this.sendIsPlanned = false;
      this.sendNext();
    });
  }

  /** A checkout on the host can queue a minute of replays, and usually nothing is watching. */
  private isTimeToLook(): boolean {
    return this.replays.length > AWAITED_REPLAYS && performance.now() - this.lookedAt > LOOK_INTERVAL_MS;
  }

  private sendNext(): void {
    if (this.underWay || this.quietTimer) return;
    const invalidate = takeFirst(this.invalidations, INVALIDATIONS_PER_ORDER);
    // A watcher that is told of a change must find it, so every invalidation goes first.
    if (this.invalidations.size === 0) this.scripts = this.replays.splice(0, MAX_REPLAYS);
    if (this.scripts.length > 0) this.queuedWrites.clear();
    const order = this.extras;
    if (this.scripts.length > 0 && this.isTimeToLook()) {
      order.lookForWatchers = true;
      this.queuedAtLook = this.replays.length;
    }
    if (invalidate.length > 0) order.invalidate = invalidate;
    if (this.scripts.length > 0) order.replay = this.scripts.map((script) => script.replay);
    // Nobody should wait for a guess.
    const isAwaited = this.waiters.length > 0 || this.scripts.length > 0;
    if (this.lists.size > 0 && !isAwaited) order.list = takeFirst(this.lists, LISTS_PER_ORDER);
    if (Object.keys(order).length === 0) return;
    this.extras = {};
    this.underWay = order;
    this.send(order);
  }
}

import { randomUUID } from "node:crypto";
import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { PinfoldError } from "../../host/errors.ts";
import { escapeLine } from "../../host/text.ts";
import { FrameReader, frameHeader } from "../../link/frames.ts";
import { ROOT_NODE } from "../../link/fuse.ts";
import { MAX_ENVELOPE_BYTES, type Order, OrderAnswer } from "../../link/share.ts";
import { DiskTree } from "../disk/disk-tree.ts";
import type { Watcher } from "../disk/watcher.ts";
import { RequestReader } from "../fuse/request-reader.ts";
import type { LayerHooks } from "../layers.ts";
import { type BytePath, type OpenFile, type Tree, toBytePath } from "../tree.ts";
import { Absence, takeListings } from "./absence.ts";
import { ShareHatch } from "./hatch.ts";
import { HostChanges } from "./host-changes.ts";
import { Orders } from "./orders.ts";
import { Pause } from "./pause.ts";
import { SavedView } from "./saved-view.ts";
import { Session } from "./session.ts";
import { View } from "./view.ts";

const MAX_NODES = 500_000;
const MAX_FAILURE_BYTES = 500;
const PATIENCE_MS = 120_000;
const OUT_OF_WATCHES =
  "The host has run out of file watches, so some folders are uncached and raise no events in the yard. " +
  "Raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl, then run `pinfold down --shutdown`.";

interface Resumption {
  /** What `suspend` gave in the file server that this one follows. */
  digest: string;
  /** What the guest has sent since it was resumed, in base64. */
  early: string;
}

export interface FileServerOptions {
  shares: string[];
  stateFolder: string;
  tree: Tree;
  hooks: LayerHooks[];
  watcher: Watcher;
  /** The host's ends of the `share` and `share-notify` ports. */
  requests: Duplex;
  notifications: Duplex;
  hatch: number;
  resumes?: Resumption;
  /** Takes a failure that the guest gets only as an errno. */
  report(error: unknown): void;
  /** The shares can no longer be served. */
  fail(error: unknown): void;
}

/** Serves the shares to one VM, and keeps that VM's caches true. */
export class FileServer {
  private readonly view: View;
  private readonly orders = new Orders((order) => this.sendOrder(order));
  private readonly changes: HostChanges;
  private readonly session: Session;
  private readonly reader = new RequestReader();
  private readonly hatch: ShareHatch;
  /** Used again whenever the last one has left. */
  private readonly envelope = Buffer.allocUnsafeSlow(MAX_ENVELOPE_BYTES);
  private refuseMount: ((error: Error) => void) | undefined;
  private hasWarned = false;
  private readonly saved: SavedView;
  /** Set while the VM is being saved or loaded. */
  private pause: Pause | undefined;

  constructor(private readonly options: FileServerOptions) {
    const { tree, watcher, hooks, requests, notifications, report } = options;
    const shares = options.shares.map(toBytePath);
    const makeScratch = () => this.makeScratch();
    this.view = new View({ tree, shares, watcher, maxNodes: MAX_NODES, makeScratch, report });
    this.changes = new HostChanges(this.view, this.orders, (path) => {
      for (const hook of hooks) hook.hostChanged?.(path);
    });
    this.session = new Session(this.view, this.changes, this.orders);

    this.hatch = new ShareHatch(options.hatch, (bytes) => requests.write(bytes));
    this.saved = new SavedView(this.view, options.stateFolder);
    if (options.resumes) this.resume(options.resumes);

    const answers = new FrameReader((_id, kind, failure) => this.takeAnswer(kind, failure));
    watcher.onEvents(() => this.guarded(() => this.changes.catchUp()));
    notifications.on("data", (chunk: Buffer) => this.guarded(() => answers.push(chunk)));
    requests.on("data", (chunk: Buffer) => {
      if (this.pause) return this.guarded(() => this.pause?.keep(chunk));
      this.reader.push(chunk);
      this.guarded(() => this.serveWaiting());
    });
    requests.on("drain", () => this.guarded(() => this.serveWaiting()));
  }

  mount(): Promise<void> {
    const mounted = new Promise<void>((resolve, reject) => {
      this.refuseMount = reject;
      this.orders.request({ mount: this.view.options.shares }).then(resolve);
    });
    return patiently(mounted).finally(() => {
      this.refuseMount = undefined;
    });
  }

  /** Resolves when the guest can see every change that the host has made so far. */
  settle(): Promise<void> {
    this.changes.recover();
    return patiently(this.orders.settle());
  }

  /** Runs something that may change the tree, or the layers' minds, between two requests. */
  between<Result>(work: () => Result): Result {
    this.changes.catchUp();
    this.view.files.closeWriters();
    return work();
  }

  async beforeCommand(command: string): Promise<void> {
    this.between(() => {
      for (const hook of this.options.hooks) hook.beforeCommand?.(command);
    });
    await this.settle();
  }

  /** Waits for pages that the command left for the kernel to write. Gives lines for the user. */
  async afterCommand(): Promise<string[]> {
    await patiently(this.orders.request({ flush: true }));
    const lines = this.between(() => this.options.hooks.flatMap((hook) => hook.afterCommand?.() ?? []));
    if (this.options.watcher.ranOut && !this.hasWarned) lines.push(OUT_OF_WATCHES);
    this.hasWarned = this.options.watcher.ranOut;
    return lines;
  }

  /** For a guest whose programs are frozen. Saves what it knows, and leaves both ports with nothing under way. */
  async suspend(): Promise<string> {
    this.orders.stopListing();
    // It brings the FORGETs that wait in the relay, so that only folders in use are listed.
    await patiently(this.orders.request({ flush: true }));
    this.changes.recover();
    const listings = this.between(() => takeListings(this.view));
    // From here on, it is for the next file server to tell of the host's changes.
    await patiently(this.orders.finish());
    await patiently(this.untilRelayIsIdle());
    this.pause = new Pause(this.reader.takeRest());
    return this.saved.save(listings);
  }

  /** Completes `suspend`, once the VM has ended. */
  async finishSuspending(): Promise<void> {
    if (!this.pause) return;
    await finished(this.options.requests, { writable: false }).catch(() => {});
    this.saved.saveUnserved(this.pause.unserved.take());
  }

  /** Ends the pause in which a resuming file server starts, or takes back `suspend`. */
  goOn(): void {
    const { pause } = this;
    this.pause = undefined;
    if (this.orders.reopen()) for (const share of this.view.options.shares) this.changes.refresh(share);
    if (pause?.order) this.sendOrder(pause.order);
    if (pause) this.reader.push(pause.unserved.take());
    this.serveWaiting();
  }

  invalidate(path: BytePath): void {
    this.changes.refresh(path);
  }

  claim(path: BytePath): void {
    this.changes.claimed.add(path);
  }

  figures() {
    return { files: this.view.nodes.size, watches: this.view.watched.size, requests: this.session.requests };
  }

  close(): void {
    this.changes.close();
    this.view.files.closeAll();
    this.options.watcher.close();
    for (const hook of this.options.hooks) hook.close?.();
  }

  private resume({ digest, early }: Resumption): void {
    const { listings, unserved } = this.saved.restore(digest);
    this.saved.discard();
    new Absence(this.view, this.changes.reconciler, listings).catchUp();
    // The relay's hints are all from before.
    this.orders.invalidate(["attributes", ROOT_NODE]);
    for (const share of this.view.nodes.shares) this.orders.invalidate(["contents", share.id]);
    this.pause = new Pause(Buffer.concat([unserved, Buffer.from(early, "base64")]));
  }

  /** The relay asks one thing at a time. If all that it asked was the flush's own request, it has every reply. */
  private async untilRelayIsIdle(): Promise<void> {
    const served = () => Object.values(this.session.requests).reduce((sum, count) => sum + count, 0);
    let before: number;
    do {
      before = served();
      await this.orders.request({ flush: true });
    } while (served() > before + 1 || this.orders.isBusy);
  }

  /** A guest that does not read its replies is not read from. */
  private serveWaiting(): void {
    const { requests } = this.options;
    while (!requests.writableNeedDrain) {
      const message = this.reader.next();
      if (!message) return void requests.resume();
      const request = this.hatch.requestIn(message);
      const spare = requests.writableLength === 0 ? this.envelope : undefined;
      if (request) this.session.serve(request, (envelope) => this.hatch.reply(envelope), spare);
    }
    requests.pause();
  }

  private sendOrder(order: Order): void {
    if (this.pause) {
      this.pause.order = order;
      return;
    }
    const payload = Buffer.from(JSON.stringify(order));
    this.options.notifications.write(Buffer.concat([frameHeader(0, 0, payload.length), payload]));
  }

  private takeAnswer(kind: number, failure: Buffer): void {
    const { notifications } = this.options;
    if (failure.length > 0) {
      const reason = escapeLine(failure.toString("utf8", 0, MAX_FAILURE_BYTES));
      if (!this.refuseMount) throw new Error(`the VM could not refresh its view of the shares: ${reason}`);
      this.refuseMount(new PinfoldError(`A share did not mount in the VM: ${reason}`));
    }
    if (notifications.writableLength > 0) throw new Error("the VM answered an order that it had not read");
    this.orders.confirm(kind === OrderAnswer.doneAndNobodyWatches);
  }

  private makeScratch(): OpenFile {
    const state = new DiskTree([this.options.stateFolder]);
    const path = toBytePath(`${this.options.stateFolder}/unlinked-${randomUUID()}`);
    const file = state.create(path, 0o600);
    state.unlink(path);
    return file;
  }

  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.options.fail(error);
    }
  }
}

function patiently(waited: Promise<void>): Promise<void> {
  let timer: NodeJS.Timeout;
  const gaveUp = new Promise<never>((_resolve, reject) => {
    const fix = "Run `pinfold down --shutdown`, then try again.";
    timer = setTimeout(
      () => reject(new PinfoldError("The VM's side of the shares does not answer.", fix)),
      PATIENCE_MS,
    );
  });
  return Promise.race([waited, gaveUp]).finally(() => clearTimeout(timer));
}

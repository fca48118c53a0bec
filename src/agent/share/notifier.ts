import { closeSync, constants, writeFileSync } from "node:fs";
import { FrameReader, frameHeader } from "../../link/frames.ts";
import { PAGE_BYTES, ROOT_NODE } from "../../link/fuse.ts";
import { type Order, OrderAnswer } from "../../link/share.ts";
import { libc } from "../system/libc.ts";
import { Memory } from "../system/memory.ts";
import { KernelCache } from "./kernel-cache.ts";
import { deviceNumberOf, mountShares, openBelow } from "./mounts.ts";
import { Replayer } from "./replayer.ts";
import { markStale, type StaleNodes } from "./stale-nodes.ts";
import { waitForMore } from "./waiting.ts";
import { isWatched } from "./watchers.ts";

const fstatfs = libc.func("int fstatfs(int fd, void *into)");
const getdents = libc.func("long getdents64(int folder, void *into, size_t size)");

const DROP_NAMES_AND_INODES = "2";

/** Carries out the host's orders. They wait on the kernel's locks, and so cannot share the relay's thread. */
export class Notifier {
  private readonly roots: number[] = [];
  private readonly cache: KernelCache;
  private readonly replayer: Replayer;
  private readonly incoming = new Memory(PAGE_BYTES);
  private readonly outgoing = new Memory(PAGE_BYTES);
  private readonly ignored = Buffer.alloc(PAGE_BYTES);
  private readonly frames = new FrameReader((_id, _kind, payload) =>
    this.answer(JSON.parse(payload.toString())),
  );

  constructor(
    private readonly device: number,
    private readonly port: number,
    private readonly stale: StaleNodes,
    private readonly onMounted: (roots: number[]) => void,
  ) {
    this.cache = new KernelCache(device);
    this.replayer = new Replayer(this.roots, this.cache);
  }

  /** Waits for bytes from the host, and carries out any order that they complete. */
  serveSome(): void {
    waitForMore(this.port);
    this.frames.push(this.incoming.bytes.subarray(0, this.incoming.receive(this.port, 0, PAGE_BYTES)));
  }

  private answer(order: Order): void {
    let failure = Buffer.alloc(0);
    let kind: number = OrderAnswer.done;
    try {
      this.obey(order);
      if (order.lookForWatchers && !isWatched(deviceNumberOf(this.roots[0] ?? -1)))
        kind = OrderAnswer.doneAndNobodyWatches;
    } catch (error) {
      failure = Buffer.from(String((error as Error).message)).subarray(0, PAGE_BYTES / 2);
    }
    const frame = Buffer.concat([frameHeader(0, kind, failure.length), failure]);
    this.outgoing.send(this.port, frame.copy(this.outgoing.bytes));
  }

  private obey({ mount, invalidate, replay, list, shrink, flush }: Order): void {
    if (mount) {
      // The first mark wakes the relay, which cannot read the device before it is mounted.
      this.roots.push(...mountShares(this.device, mount, () => markStale(this.stale, ROOT_NODE)));
      this.onMounted(this.roots);
    }
    for (const [, node] of invalidate ?? []) markStale(this.stale, node);
    for (const invalidation of invalidate ?? []) {
      if (invalidation[0] === "name") this.cache.expire(invalidation[1], invalidation[2]);
      else this.cache.drop(invalidation[0], invalidation[1]);
    }
    if (replay) this.replayer.replayAll(replay);
    for (const { share, folder, pages } of list ?? []) this.list(this.roots[share] ?? -1, folder, pages);
    if (shrink) writeFileSync("/proc/sys/vm/drop_caches", DROP_NAMES_AND_INODES);
    // This request joins the end of the kernel's queue.
    if (flush) fstatfs(this.roots[0] ?? -1, this.ignored);
  }

  private list(root: number, path: string, pages: number): void {
    const folder = openBelow(root, `.${path}`, constants.O_RDONLY | constants.O_DIRECTORY);
    if (folder < 0) return;
    let left = pages;
    while (left > 0 && getdents(folder, this.ignored, PAGE_BYTES) > 0) left--;
    closeSync(folder);
  }
}

import { InHeader, Opcode } from "../../link/fuse.ts";
import type { Memory } from "../system/memory.ts";
import { hasMore, linger, waitForMore } from "./waiting.ts";

/** How many requests may go ahead of the lookup that has waited longest. */
const MAX_PASSING = 32;
/** The main thread, which makes the listings that the host orders. */
const NOTIFIER = process.pid;

/**
 * Picks the kernel's next request. Git looks files up on twenty threads, so the listings that would spare it
 * most of that would get one turn in twenty-one. Here a lookup lets other requests pass, unless it is in the
 * folder that is being listed: the listing cannot end before it does.
 */
export class RequestQueue {
  private readonly waiting: { folder: number; bytes: string }[] = [];
  private passed = 0;
  private listed = 0;

  /** @param device It must not block: the kernel takes back the request of a process that is killed. */
  constructor(
    private readonly device: number,
    private readonly request: Memory,
  ) {}

  /** Waits for a request, and puts it at `at`. Gives its length. */
  next(at: number): number {
    const { request, device, waiting } = this;
    if (waiting.length === 0) linger(device);
    while (waiting.length === 0 || this.passed < MAX_PASSING) {
      const length = request.readRequest(device, at);
      if (length === 0) {
        if (waiting.length > 0) break;
        waitForMore(device);
        continue;
      }
      const opcode = request.u32(at + InHeader.opcode);
      const folder = request.u64(at + InHeader.node);
      if (opcode === Opcode.readdirplus) this.listed = folder;
      const mayWait =
        opcode === Opcode.lookup && folder !== this.listed && request.u32(at + InHeader.thread) !== NOTIFIER;
      if (!mayWait || (waiting.length === 0 && !hasMore(device))) {
        if (waiting.length > 0) this.passed++;
        return length;
      }
      waiting.push({ folder, bytes: request.bytes.toString("latin1", at, at + length) });
    }
    this.passed = 0;
    const urgent = waiting.findIndex(({ folder }) => folder === this.listed);
    const [chosen] = waiting.splice(Math.max(urgent, 0), 1);
    return request.bytes.write(chosen?.bytes ?? "", at, "latin1");
  }
}

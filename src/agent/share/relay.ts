import { constants } from "node:os";
import {
  aligned,
  EntryOut,
  InHeader,
  MAX_NAME_BYTES,
  MAX_REQUEST_BYTES,
  Opcode,
  OutHeader,
  PAGE_BYTES,
  ReadIn,
  ROOT_NODE,
} from "../../link/fuse.ts";
import { HatchRegion, MIN_HATCHED_BYTES, Pointer } from "../../link/hatch.ts";
import {
  CACHE_SECONDS,
  Envelope,
  EnvelopeFlag,
  Hint,
  HintHeader,
  MAX_ENVELOPE_BYTES,
  POINTER_OPCODE,
  REPLAY_GID,
} from "../../link/share.ts";
import { DependencyFolders } from "../dependencies/folders.ts";
import type { Mailbox } from "../dependencies/mounter.ts";
import { Memory } from "../system/memory.ts";
import { Hints } from "./hints.ts";
import { KernelCache } from "./kernel-cache.ts";
import { RequestQueue } from "./queue.ts";
import { type StaleNodes, staleBetween } from "./stale-nodes.ts";

/** FORGETs need no reply, so they wait for the next request that crosses, up to this many bytes of them. */
const MAX_WAITING_BYTES = 2 * PAGE_BYTES;
const POINTER_REQUEST_BYTES = InHeader.bytes + Pointer.bytes;

function absentReply(): string {
  const entry = Buffer.alloc(EntryOut.bytes);
  entry.writeUInt32LE(CACHE_SECONDS, EntryOut.nameSeconds);
  return entry.toString("latin1");
}
const ABSENT = absentReply();

/**
 * Carries the kernel's requests to the host and the replies back, one at a time, on one thread with no event
 * loop. What the host's hints answer does not cross.
 */
export class Relay {
  private readonly request = new Memory(MAX_WAITING_BYTES + MAX_REQUEST_BYTES);
  private readonly envelope = new Memory(MAX_ENVELOPE_BYTES);
  private readonly pointer = new Memory(POINTER_REQUEST_BYTES);
  private readonly hints = new Hints();
  private readonly queue: RequestQueue;
  private readonly cache: KernelCache;
  private readonly dependencies: DependencyFolders;
  /** Where the current request starts, after the FORGETs that are waiting. */
  private at = 0;
  private seenStale = 0;
  private endedFolder = 0;
  private endedAt = 0;

  /** @param stale A node is put there before the kernel's cache of it is invalidated. */
  constructor(
    private readonly device: number,
    private readonly port: number,
    private readonly hatch: number,
    private readonly stale: StaleNodes,
    mailbox: Mailbox,
  ) {
    this.dependencies = new DependencyFolders(mailbox, this.request);
    this.queue = new RequestQueue(device, this.request);
    this.cache = new KernelCache(device);
  }

  /** Waits for a request and deals with it. */
  serveOne(): void {
    const { request, at } = this;
    const end = at + this.queue.next(at);
    const opcode = request.u32(at + InHeader.opcode);
    if (opcode === Opcode.forget || opcode === Opcode.batchForget) {
      this.at = end < MAX_WAITING_BYTES ? end : 0;
      if (this.at === 0) request.send(this.port, end);
      return;
    }
    // The request that it would interrupt has been answered already, or soon will be.
    if (opcode === Opcode.interrupt) return;

    const count = Atomics.load(this.stale.count, 0);
    if (count !== this.seenStale) {
      for (const node of staleBetween(this.stale, this.seenStale, count)) this.dropHints(node);
      this.seenStale = count;
    }
    const node = request.u64(at + InHeader.node);
    const known = this.dependencies.answer(opcode, node, at, end) ?? this.recall(opcode, node, end);
    if (typeof known === "number") this.reply("", known);
    else if (known !== undefined) this.reply(known, 0);
    // Every isatty() on a file asks, and the kernel never learns the answer.
    else if (opcode === Opcode.ioctl) this.reply("", constants.errno.ENOTTY);
    else this.cross(node, end);
  }

  private recall(opcode: number, node: number, end: number): string | undefined {
    const { request, hints } = this;
    const body = this.at + InHeader.bytes;
    switch (opcode) {
      case Opcode.getattr:
        return hints.takeAttributes(node);
      case Opcode.read:
        return hints.read(node, request.u64(body + ReadIn.offset), request.u32(body + ReadIn.size));
      case Opcode.readdirplus:
        return node === this.endedFolder && request.u64(body + ReadIn.offset) === this.endedAt
          ? ""
          : undefined;
      case Opcode.lookup: {
        const names = hints.namesIn(node);
        if (!names) return undefined;
        const isPlain = request.u32(this.at + InHeader.gid) < REPLAY_GID && end - 1 - body <= MAX_NAME_BYTES;
        return isPlain && !names.has(request.bytes.toString("latin1", body, end - 1)) ? ABSENT : undefined;
      }
      default:
        return undefined;
    }
  }

  private reply(body: string, errno: number): void {
    const { envelope: out, request, at } = this;
    const length = OutHeader.bytes + body.length;
    out.fields.setUint32(OutHeader.length, length, true);
    out.fields.setInt32(OutHeader.error, -errno, true);
    out.fields.setUint32(OutHeader.unique, request.u32(at + InHeader.unique), true);
    out.fields.setUint32(OutHeader.unique + 4, request.u32(at + InHeader.unique + 4), true);
    out.bytes.write(body, OutHeader.bytes, "latin1");
    out.tellKernel(this.device, 0, length);
  }

  private cross(node: number, end: number): void {
    const { envelope, port, at } = this;
    const isLong = end - at >= MIN_HATCHED_BYTES;
    this.request.send(port, isLong ? at : end);
    do {
      if (isLong) this.sendThroughHatch(end);
      this.receive();
    } while (envelope.u32(Envelope.flags) & EnvelopeFlag.sendAgain);
    this.at = 0;
    if (this.request.u32(at + InHeader.opcode) !== Opcode.lookup) this.endedFolder = 0;

    const length = envelope.u32(Envelope.length);
    const flags = envelope.u32(Envelope.flags);
    const replyLength = envelope.u32(Envelope.bytes + OutHeader.length);
    if (flags & EnvelopeFlag.staleAttributes) this.cache.drop("attributes", node);
    this.dependencies.notice(at, end, envelope, Envelope.bytes);
    envelope.tellKernel(this.device, Envelope.bytes, replyLength);
    if (flags & EnvelopeFlag.dropHints) this.dropHints(ROOT_NODE);
    this.takeHints(Envelope.bytes + aligned(replyLength), length);
  }

  private sendThroughHatch(end: number): void {
    const { pointer, at } = this;
    this.request.put(this.hatch, HatchRegion.shareRequest.at, end);
    pointer.fields.setUint32(InHeader.length, POINTER_REQUEST_BYTES, true);
    pointer.fields.setUint32(InHeader.opcode, POINTER_OPCODE, true);
    pointer.fields.setUint32(InHeader.bytes + Pointer.start, at, true);
    pointer.fields.setUint32(InHeader.bytes + Pointer.length, end - at, true);
    pointer.send(this.port, POINTER_REQUEST_BYTES);
  }

  private receive(): void {
    const { envelope, port } = this;
    let filled = 0;
    while (filled < Envelope.bytes) filled = envelope.receive(port, filled, PAGE_BYTES);
    const length = envelope.u32(Envelope.length);
    if (envelope.u32(Envelope.flags) & EnvelopeFlag.inHatch) {
      envelope.fetch(this.hatch, HatchRegion.shareReply.at, length);
    } else {
      while (filled < length) filled = envelope.receive(port, filled, length);
    }
  }

  private takeHints(start: number, end: number): void {
    const { envelope, hints } = this;
    if (start < end) hints.makeRoom();
    for (let at = start; at < end; ) {
      const kind = envelope.u32(at + HintHeader.kind);
      const node = envelope.u64(at + HintHeader.node);
      const length = envelope.u32(at + HintHeader.length);
      at += HintHeader.bytes;
      if (kind === Hint.stale) {
        this.dropHints(node);
      } else if (kind === Hint.listingEnd) {
        this.endedFolder = node;
        this.endedAt = envelope.u64(at);
      } else {
        hints.take(kind, node, envelope.bytes.toString("latin1", at, at + length));
      }
      at += aligned(length);
    }
  }

  private dropHints(node: number): void {
    this.hints.drop(node);
    this.endedFolder = 0;
  }
}

import { closeSync } from "node:fs";
import { aligned, InHeader, OutHeader, PAGE_BYTES, writeU64 } from "../../link/fuse.ts";
import { Envelope, HintHeader } from "../../link/share.ts";
import { newMailbox } from "../dependencies/mounter.ts";
import { checked, libc } from "../system/libc.ts";
import { Relay } from "./relay.ts";
import { newStaleNodes } from "./stale-nodes.ts";
import { linger } from "./waiting.ts";

const socketpair = checked("int socketpair(int domain, int type, int protocol, void *ends)");
const read = libc.func("long read(int fd, void *into, size_t count)");
const write = libc.func("long write(int fd, const void *from, size_t count)");

const NO_HATCH = -1;
const AF_UNIX = 1;
const SOCK_NONBLOCK = 0o4000;
export const SocketType = { stream: 1, packets: 5 | SOCK_NONBLOCK };

export function requestOf(opcode: number, node: number, body: Buffer | string): Buffer {
  const request = Buffer.concat([Buffer.alloc(InHeader.bytes), Buffer.from(body)]);
  request.writeUInt32LE(request.length, InHeader.length);
  request.writeUInt32LE(opcode, InHeader.opcode);
  writeU64(request, node, InHeader.node);
  return request;
}

export type StandInHint = [kind: number, node: number, payload: string];

export function envelopeOf(body: string, flags = 0, hints: StandInHint[] = []): Buffer {
  const head = Buffer.alloc(Envelope.bytes + aligned(OutHeader.bytes + body.length));
  head.writeUInt32LE(flags, Envelope.flags);
  head.writeUInt32LE(OutHeader.bytes + body.length, Envelope.bytes + OutHeader.length);
  head.write(body, Envelope.bytes + OutHeader.bytes, "latin1");
  const records = hints.map(([kind, node, payload]) => {
    const record = Buffer.alloc(HintHeader.bytes + aligned(payload.length));
    record.writeUInt32LE(kind, HintHeader.kind);
    record.writeUInt32LE(payload.length, HintHeader.length);
    writeU64(record, node, HintHeader.node);
    record.write(payload, HintHeader.bytes, "latin1");
    return record;
  });
  const envelope = Buffer.concat([head, ...records]);
  envelope.writeUInt32LE(envelope.length, Envelope.length);
  return envelope;
}

export function connected(type: number): [number, number] {
  const ends = new Int32Array(2);
  socketpair(AF_UNIX, type, 0, ends);
  return [ends[0] ?? -1, ends[1] ?? -1];
}

/** A relay between two sockets, at whose other ends the caller plays the kernel and the host. */
export class StandIns {
  readonly stale = newStaleNodes();
  private readonly kernel = connected(SocketType.packets);
  private readonly host = connected(SocketType.stream);
  private readonly relay = new Relay(this.kernel[0], this.host[0], NO_HATCH, this.stale, newMailbox());
  private readonly received = Buffer.alloc(4 * PAGE_BYTES);

  /** @param envelope The host's answer. Give one exactly if the request will cross. */
  serve(request: Buffer, envelope?: Buffer): void {
    const { kernel, host, received } = this;
    write(kernel[1], request, request.length);
    if (envelope) write(host[1], envelope, envelope.length);
    this.relay.serveOne();
    if (envelope) read(host[1], received, received.length);
    read(kernel[1], received, received.length);
  }

  /** Has the relay wait as it does when the kernel has nothing for it. */
  idle(): void {
    linger(this.kernel[0]);
  }

  close(): void {
    for (const end of [...this.kernel, ...this.host]) closeSync(end);
  }
}

import type { Duplex } from "node:stream";
import { type Carrier, Channel, Kind, parseJson } from "./channel.ts";
import { FrameReader, frameHeader, ProtocolError } from "./frames.ts";

/** What a link writes to. Its owner feeds the link what arrives, with `receive`. */
export interface Wire {
  write(buffers: Buffer[]): void;
  close(): void;
}

export interface LinkOptions {
  /** The two ends number their channels apart: one takes the odd ids, the other the even. */
  ids: "odd" | "even";
  /** Takes a channel that the peer opened. Without it, opening one breaks the protocol. */
  onChannel?: (channel: Channel, request: unknown) => void;
  /** Past this many open channels, those that the peer opens are reset. */
  maxChannels?: number;
  onClose?: (reason: string) => void;
}

const DEFAULT_MAX_CHANNELS = 4096;
const NOWHERE: Carrier = { send: () => {}, forget: () => {} };

/** Many channels over one byte stream. */
export class Link {
  closedBecause: string | undefined;
  private readonly channels = new Map<number, Channel>();
  private readonly reader = new FrameReader((id, kind, payload) => this.dispatch(id, kind, payload));
  private readonly carrier: Carrier = {
    send: (id, kind, payload) => this.send(id, kind, payload),
    forget: (id) => this.channels.delete(id),
  };
  private readonly parity: number;
  private nextId: number;
  private pending: Buffer[] = [];
  private endingBecause: string | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly options: LinkOptions,
  ) {
    this.parity = options.ids === "odd" ? 1 : 0;
    this.nextId = this.parity;
  }

  /** Opens a channel. The peer gets `request` with it. */
  open(request: unknown): Channel {
    const id = this.nextId;
    this.nextId = (id + 2) >>> 0;
    const reason = this.closedBecause ?? this.endingBecause;
    const channel = new Channel(id, reason === undefined ? this.carrier : NOWHERE);
    if (reason !== undefined) {
      queueMicrotask(() => channel.close(reason));
      return channel;
    }
    this.channels.set(id, channel);
    this.send(id, Kind.open, Buffer.from(JSON.stringify(request)));
    return channel;
  }

  resetChannels(reason: string): void {
    for (const channel of [...this.channels.values()]) channel.reset(reason);
  }

  /**
   * Resets every channel, opens this one, and then neither opens nor takes another. Once the peer has answered
   * on it, no byte is under way, and a new link can go on where this one stops.
   */
  openLast(request: unknown, reason: string): Channel {
    this.endingBecause = reason;
    this.resetChannels(reason);
    this.reopen();
    const channel = this.open(request);
    this.endingBecause = reason;
    return channel;
  }

  /** Takes back `openLast`. */
  reopen(): void {
    this.endingBecause = undefined;
  }

  /** Takes bytes from the peer, and keeps views of them. */
  receive(chunk: Buffer): void {
    if (this.closedBecause !== undefined) return;
    try {
      this.reader.push(chunk);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.close(`the other end broke the protocol: ${error.message}`);
    }
  }

  close(reason: string): void {
    if (this.closedBecause !== undefined) return;
    this.flush();
    this.closedBecause = reason;
    this.wire.close();
    for (const channel of this.channels.values()) channel.close(reason);
    this.options.onClose?.(reason);
  }

  private dispatch(id: number, kind: number, payload: Buffer): void {
    if (this.closedBecause !== undefined) return;
    // A frame for an unknown channel crossed with our reset of it.
    if (kind !== Kind.open) return this.channels.get(id)?.receive(kind, payload);
    const { onChannel, maxChannels = DEFAULT_MAX_CHANNELS } = this.options;
    if (!onChannel || id % 2 === this.parity || this.channels.has(id)) {
      throw new ProtocolError("a channel was opened out of turn");
    }
    if (this.endingBecause !== undefined) return;
    const channel = new Channel(id, this.carrier);
    if (this.channels.size >= maxChannels) return channel.reset("too many open channels");
    this.channels.set(id, channel);
    onChannel(channel, parseJson(payload));
  }

  /** The frames of one tick leave in one write. */
  private send(id: number, kind: number, payload: Buffer): void {
    if (this.closedBecause !== undefined) return;
    if (this.pending.length === 0) queueMicrotask(() => this.flush());
    this.pending.push(frameHeader(id, kind, payload.length));
    if (payload.length > 0) this.pending.push(payload);
  }

  private flush(): void {
    const buffers = this.pending;
    this.pending = [];
    if (buffers.length > 0) this.wire.write(buffers);
  }
}

/** A peer that stops reading is not read from either, so its requests cannot pile up replies. */
const MAX_UNSENT_BYTES = 32 << 20;
/** A waiting write also costs Node's records of it, and a small one may keep a slab of the pool alive. */
const BYTES_PER_WRITE = Buffer.poolSize;

export const joined = (buffers: Buffer[]) => (buffers.length === 1 && buffers[0]) || Buffer.concat(buffers);

/** @param pack Gives the bytes to write for some whole frames. */
export function linkOverSocket(socket: Duplex, options: LinkOptions, pack = joined): Link {
  let waitingWrites = 0;
  const write = (buffers: Buffer[]) => {
    socket.write(pack(buffers));
    if (!socket.writableNeedDrain) return;
    if (socket.writableLength + ++waitingWrites * BYTES_PER_WRITE > MAX_UNSENT_BYTES) socket.pause();
  };
  const link = new Link({ write, close: () => socket.end(() => socket.destroy()) }, options);
  socket.on("drain", () => {
    waitingWrites = 0;
    socket.resume();
  });
  socket.on("data", (chunk: Buffer) => link.receive(chunk));
  socket.on("error", () => socket.destroy());
  socket.on("close", () => link.close("the connection was lost"));
  return link;
}

import { Socket } from "node:net";
import type { Channel } from "../link/channel.ts";
import type { Flow } from "./flow.ts";

/** The most that all uploads together may hold while their servers do not read. */
const MAX_HELD_BYTES = 256 << 20;
const BYTES_PER_WRITE = 512;

export interface SpliceHooks {
  /** Gives the bytes that go on to the socket. */
  fromGuest(bytes: Buffer): Buffer[];
  fromSocket(bytes: Buffer): void;
  /** The guest ended its side before there was a socket. */
  endedEarly(): void;
  /** Called once. An error that a hook threw arrives here. */
  closed(error?: unknown): void;
}

/**
 * Joins a channel to a socket that may not be there yet. Unlike `bridgeSocket`, it is made for thousands of
 * connections from a guest that may be hostile, and it passes a reset on as a reset.
 */
export class Splice {
  sent = 0;
  received = 0;
  private socket: Socket | undefined;
  private early: { bytes: Buffer; written: () => void }[] = [];
  private guestEnded = false;
  private heldBytes = 0;
  private windowFull = false;
  private finished = false;

  constructor(
    private readonly channel: Channel,
    private readonly flow: Flow,
    private readonly hooks: Partial<SpliceHooks> = {},
  ) {
    channel.onData = (bytes) => this.guarded(() => this.upload(bytes));
    channel.onEnd = () => {
      this.guestEnded = true;
      if (this.socket) this.socket.end();
      else hooks.endedEarly?.();
    };
    channel.onDrain = () => {
      this.windowFull = false;
      this.resume();
    };
    // After a clean end the socket may still have bytes to send: it closes by itself.
    channel.onClose = (reason) => {
      if (reason !== undefined || !this.socket || this.socket.closed) this.close();
    };
  }

  attach(socket: Socket): void {
    socket.on("error", (error) => this.close(error));
    if (this.finished) return void socket.destroy();
    this.socket = socket;
    socket.on("data", (bytes: Buffer) => this.guarded(() => this.download(bytes)));
    socket.on("end", () => this.channel.end());
    socket.on("close", () => {
      if (this.channel.closed || !socket.readableEnded) this.close();
    });
    for (const { bytes, written } of this.early.splice(0)) socket.write(bytes, written);
    if (this.guestEnded) socket.end();
  }

  /** Cuts both sides off. */
  close(error?: unknown): void {
    if (this.finished) return;
    this.finished = true;
    this.flow.heldBytes -= this.heldBytes;
    this.flow.forget(this.resume);
    this.early = [];
    // The guest is not told why: an error may name addresses on the host's side.
    this.channel.reset("closed by the gateway");
    if (this.socket) cutOff(this.socket);
    this.hooks.closed?.(error);
  }

  private upload(arrived: Buffer): void {
    const pieces = this.hooks.fromGuest?.(arrived) ?? [arrived];
    const bytes = pieces.length > 1 ? Buffer.concat(pieces) : pieces[0];
    const credit = arrived.length;
    if (!bytes) return this.channel.consumed(credit);
    this.sent += bytes.length;
    // A view keeps the whole of its buffer alive.
    const cost = bytes.buffer.byteLength + BYTES_PER_WRITE;
    const backedUp = this.socket ? this.socket.writableLength > 0 : this.early.length > 0;
    if (backedUp && this.flow.heldBytes > MAX_HELD_BYTES) throw new Error("too many uploads are stalled");
    this.hold(backedUp ? cost : 0);
    const written = () => {
      this.hold(backedUp ? -cost : 0);
      this.channel.consumed(credit);
    };
    if (this.socket) this.socket.write(bytes, written);
    else this.early.push({ bytes, written });
  }

  private download(bytes: Buffer): void {
    this.hooks.fromSocket?.(bytes);
    this.received += bytes.length;
    this.windowFull = !this.channel.write(bytes);
    const { congested } = this.flow;
    if (congested) this.flow.whenClear(this.resume);
    if (congested || this.windowFull) this.socket?.pause();
  }

  private readonly resume = (): void => {
    if (!this.windowFull) this.socket?.resume();
  };

  private hold(bytes: number): void {
    if (this.finished) return;
    this.heldBytes += bytes;
    this.flow.heldBytes += bytes;
  }

  private guarded(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.close(error);
    }
  }
}

/** With a reset where that is possible, so that the peer cannot take half a stream for the whole. */
function cutOff(socket: Socket): void {
  const isPlainTcp = socket.constructor === Socket;
  if (isPlainTcp && socket.writable) socket.resetAndDestroy();
  else socket.destroy();
}

import type { Channel } from "../../link/channel.ts";
import { BROKEN, ON_CHANGE, PEER_ENDED, type Poller, READABLE, WRITABLE } from "./poller.ts";
import type { PortWire } from "./port-wire.ts";
import {
  abort,
  close,
  connectTo,
  endWriting,
  FAILED,
  push,
  receive,
  transmit,
  WOULD_BLOCK,
} from "./sockets.ts";

/** Up to this much is copied out of a slab, which is then free for the next socket at once. */
const SMALL_BYTES = 2048;
/** A write this long is part of a download, and a little longer than a segment. Its rest goes with the next. */
const BULK_BYTES = 32 << 10;
const NO_SOCKET = -1;
const ALWAYS = READABLE | PEER_ENDED | ON_CHANGE;

/** Carries one TCP connection over one channel. */
export class Relay {
  private fd = NO_SOCKET;
  /** Where to connect next, if the attempt that is under way fails. Undefined once connected. */
  private untried: Buffer[] | undefined;
  private readonly unsent: Buffer[] = [];
  /** The slab whose bytes wait for the channel's window. */
  private waitingSlab: Buffer | undefined;
  private interest = 0;
  private blocked = false;
  private willPush = false;
  private readable = false;
  private peerEnded = false;
  private readEnded = false;
  private hostEnded = false;

  constructor(
    private readonly channel: Channel,
    private readonly poller: Poller,
    private readonly wire: PortWire,
    private readonly dial = connectTo,
  ) {
    channel.onData = (bytes) => this.write(bytes);
    channel.onEnd = () => {
      this.hostEnded = true;
      if (!this.untried) this.flush();
    };
    channel.onDrain = () => {
      if (this.waitingSlab) wire.returnSlabOnceWritten(this.waitingSlab);
      this.waitingSlab = undefined;
      this.resume();
    };
    channel.onClose = (reason) => {
      if (reason !== undefined) this.release(abort);
      else if (this.unsent.length === 0) this.release(close);
    };
  }

  /** Takes a connection that has just been accepted. */
  adopt(fd: number): void {
    this.fd = fd;
    this.readable = true;
    this.read();
    if (this.fd !== NO_SOCKET) this.watch(ALWAYS);
  }

  /** Connects to the first of these addresses that is listened on. */
  connect([address, ...others]: Buffer[]): void {
    this.untried = others;
    if (!address) return this.channel.reset("nothing listens on the port");
    const fd = this.dial(address);
    if (fd < 0) return this.connect(others);
    this.fd = fd;
    this.watch(ALWAYS | WRITABLE);
  }

  private watch(interest: number): void {
    this.interest = interest;
    this.poller.watch(this.fd, interest, (events) => this.handle(events));
  }

  private handle(events: number): void {
    if (this.untried && events & BROKEN) {
      this.release(close);
      return this.connect(this.untried);
    }
    const justConnected = this.untried !== undefined;
    this.untried = undefined;
    if (events & (PEER_ENDED | BROKEN)) this.peerEnded = true;
    if (justConnected || this.unsent.length > 0) this.flush();
    if (events & (READABLE | BROKEN)) {
      this.readable = true;
      this.read();
    }
  }

  private read(): void {
    const { channel, wire } = this;
    if (!this.readable || this.blocked || this.readEnded || this.fd === NO_SOCKET) return;
    if (wire.congested) {
      this.blocked = true;
      return wire.whenClear(() => this.resume());
    }
    const slab = wire.takeSlab();
    const count = receive(this.fd, slab);
    if (count > SMALL_BYTES) {
      this.blocked = !channel.write(slab.subarray(0, count));
      if (this.blocked) this.waitingSlab = slab;
      else wire.returnSlabOnceWritten(slab);
    } else {
      if (count > 0) this.blocked = !channel.write(Buffer.from(slab.subarray(0, count)));
      wire.returnSlab(slab);
    }

    if (count === FAILED) return this.fail();
    if (count === 0) {
      this.readEnded = true;
      return channel.end();
    }
    // A short read has emptied the socket, but an end that came with it is told of only once.
    this.readable = count === slab.length || (count !== WOULD_BLOCK && this.peerEnded);
    if (this.readable && !this.blocked) this.poller.defer(() => this.read());
  }

  private resume(): void {
    this.blocked = false;
    this.read();
  }

  private write(bytes: Buffer): void {
    const count = this.untried || this.unsent.length > 0 ? 0 : this.send(bytes);
    if (count === bytes.length || this.fd === NO_SOCKET) return;
    this.unsent.push(Buffer.from(bytes.subarray(count)));
    if (this.interest & WRITABLE) return;
    this.interest |= WRITABLE;
    this.poller.change(this.fd, this.interest);
  }

  private flush(): void {
    for (let next = this.unsent[0]; next; next = this.unsent[0]) {
      const count = this.send(next);
      if (this.fd === NO_SOCKET) return;
      if (count < next.length) return void this.unsent.splice(0, 1, next.subarray(count));
      this.unsent.shift();
    }
    if (!this.hostEnded) return;
    if (this.channel.closed) this.release(close);
    else endWriting(this.fd);
  }

  private send(bytes: Buffer): number {
    const isBulk = bytes.length >= BULK_BYTES;
    const count = transmit(this.fd, bytes, isBulk);
    if (isBulk && !this.willPush) this.pushSoon();
    if (count === FAILED) this.fail();
    if (count <= 0) return 0;
    this.channel.consumed(count);
    return count;
  }

  private pushSoon(): void {
    this.willPush = true;
    this.poller.defer(() => {
      this.willPush = false;
      if (this.fd !== NO_SOCKET) push(this.fd);
    });
  }

  private fail(): void {
    this.release(abort);
    this.channel.reset("the connection was reset");
  }

  private release(how: (fd: number) => void): void {
    if (this.fd === NO_SOCKET) return;
    this.poller.forget(this.fd);
    how(this.fd);
    this.fd = NO_SOCKET;
  }
}

import { ProtocolError } from "./frames.ts";
import { Gathered } from "./gathered.ts";

export const Kind = { open: 1, data: 2, end: 3, reset: 4, credit: 5, note: 6 } as const;

/** How many bytes a peer may send ahead of what the receiver has consumed. */
export const WINDOW_BYTES = 1 << 20;
const DATA_BYTES = 128 << 10;
const CREDIT_BYTES = 4;
const MAX_REASON_LENGTH = 4000;
const NOTHING = Buffer.alloc(0);

export interface Carrier {
  send(id: number, kind: number, payload: Buffer): void;
  forget(id: number): void;
}

export function parseJson(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    throw new ProtocolError("a message is not JSON");
  }
}

/**
 * One two-way byte stream on a link, with flow control and half-close. It has plain callbacks, because
 * Node's streams cost too much under emulation. Set them in the tick in which the channel is opened.
 */
export class Channel {
  /** Call `consumed` once the bytes have left memory: that lets the peer send more. */
  onData: (bytes: Buffer) => void = (bytes) => this.consumed(bytes.length);
  onEnd: () => void = () => {};
  /** A small JSON message that overtakes queued data. */
  onNote: (note: unknown) => void = () => {};
  onDrain: () => void = () => {};
  /** Called once: with no reason when both directions ended, else with the reason for the reset. */
  onClose: (reason?: string) => void = () => {};

  closed = false;
  /** What waits for credit, and what was written behind that. */
  private unsent: Buffer | undefined;
  private readonly behind = new Gathered();
  private maySend = WINDOW_BYTES;
  private mayReceive = WINDOW_BYTES;
  private owed = 0;
  private outgoing: "open" | "ending" | "ended" = "open";
  private incomingEnded = false;

  constructor(
    private readonly id: number,
    private readonly carrier: Carrier,
  ) {}

  /** Returns false when the caller should wait for `onDrain`. The bytes must not be changed afterwards. */
  write(bytes: Buffer): boolean {
    if (this.closed || this.outgoing !== "open") return true;
    if (this.unsent) this.behind.add(bytes);
    else this.unsent = bytes;
    return this.flush();
  }

  end(): void {
    if (this.closed || this.outgoing !== "open") return;
    this.outgoing = "ending";
    this.flush();
  }

  note(note: unknown): void {
    if (!this.closed) this.carrier.send(this.id, Kind.note, Buffer.from(JSON.stringify(note)));
  }

  /** Ends both directions at once, and drops what is queued. */
  reset(reason: string): void {
    if (this.closed) return;
    this.carrier.send(this.id, Kind.reset, Buffer.from(reason.slice(0, MAX_REASON_LENGTH)));
    this.close(reason);
  }

  consumed(count: number): void {
    this.owed += count;
    if (this.closed || this.owed < WINDOW_BYTES / 4) return;
    const credit = Buffer.allocUnsafe(CREDIT_BYTES);
    credit.writeUInt32LE(this.owed);
    this.mayReceive += this.owed;
    this.owed = 0;
    this.carrier.send(this.id, Kind.credit, credit);
  }

  /** For the link: handles a frame from the peer. */
  receive(kind: number, payload: Buffer): void {
    if (kind === Kind.data) this.receiveData(payload);
    else if (kind === Kind.credit) this.receiveCredit(payload);
    else if (kind === Kind.end) this.receiveEnd();
    else if (kind === Kind.note) this.onNote(parseJson(payload));
    else if (kind === Kind.reset) this.close(payload.toString("utf8", 0, MAX_REASON_LENGTH));
    else throw new ProtocolError(`unknown frame kind ${kind}`);
  }

  /** For the link: closes without telling the peer. */
  close(reason?: string): void {
    if (this.closed) return;
    this.closed = true;
    this.unsent = undefined;
    this.behind.take();
    this.carrier.forget(this.id);
    this.onClose(reason);
  }

  private receiveData(payload: Buffer): void {
    if (payload.length > DATA_BYTES) throw new ProtocolError("too much data in one frame");
    this.mayReceive -= payload.length;
    if (this.incomingEnded || this.mayReceive < 0) throw new ProtocolError("data beyond a channel's window");
    if (payload.length > 0) this.onData(payload);
  }

  private receiveCredit(payload: Buffer): void {
    if (payload.length !== CREDIT_BYTES) throw new ProtocolError("a credit of the wrong length");
    this.maySend += payload.readUInt32LE();
    if (this.maySend > WINDOW_BYTES) throw new ProtocolError("credit for data that was never sent");
    if (this.unsent && this.flush()) this.onDrain();
  }

  private receiveEnd(): void {
    if (this.incomingEnded) throw new ProtocolError("a channel ended twice");
    this.incomingEnded = true;
    this.onEnd();
    if (this.outgoing === "ended") this.close();
  }

  private flush(): boolean {
    for (let next = this.unsent; next; next = this.unsent) {
      const length = Math.min(next.length, this.maySend, DATA_BYTES);
      if (length === next.length) this.unsent = this.behind.length > 0 ? this.behind.take() : undefined;
      else if (length === 0) return false;
      else this.unsent = next.subarray(length);
      this.maySend -= length;
      this.carrier.send(this.id, Kind.data, length === next.length ? next : next.subarray(0, length));
    }
    if (this.outgoing === "ending") {
      this.outgoing = "ended";
      this.carrier.send(this.id, Kind.end, NOTHING);
      if (this.incomingEnded) this.close();
    }
    return true;
  }
}

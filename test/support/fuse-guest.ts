import { closeSync, mkdirSync, mkdtempSync, readSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { Duplex } from "node:stream";
import { frameHeader, HEADER_BYTES } from "../../src/link/frames.ts";
import {
  aligned,
  EntryOut,
  InHeader,
  Opcode,
  OutHeader,
  ReadIn,
  ROOT_NODE,
  readU64,
  writeU64,
} from "../../src/link/fuse.ts";
import { HatchRegion } from "../../src/link/hatch.ts";
import { Envelope, EnvelopeFlag, HintHeader, type Order, OrderAnswer } from "../../src/link/share.ts";
import { DiskTree } from "../../src/share/disk/disk-tree.ts";
import { InotifyWatcher } from "../../src/share/disk/linux/watcher.ts";
import type { Watcher } from "../../src/share/disk/watcher.ts";
import { errnoName } from "../../src/share/errno.ts";
import { FileServer, type FileServerOptions } from "../../src/share/server/file-server.ts";
import { createHatch } from "../../src/vm/hatch.ts";

export interface Answer {
  /** An errno name, or undefined. */
  error: string | undefined;
  body: Buffer;
  flags: number;
  isHatched?: boolean;
  hints: { kind: number; node: number; text: string }[];
}

export const named = (name: string) => Buffer.from(`${name}\0`, "latin1");

/** A structure of this length, with these numbers at these offsets. */
export function struct(length: number, fields: Record<number, number> = {}): Buffer {
  const bytes = Buffer.alloc(length + 4);
  for (const [at, value] of Object.entries(fields)) writeU64(bytes, value, Number(at));
  return bytes.subarray(0, length);
}

function decodeEnvelope(envelope: Buffer, hatch: number): Answer {
  const flags = envelope.readUInt32LE(Envelope.flags);
  if (flags & EnvelopeFlag.sendAgain) return { error: undefined, body: Buffer.alloc(0), flags, hints: [] };
  if (flags & EnvelopeFlag.inHatch) {
    const whole = Buffer.alloc(envelope.readUInt32LE(Envelope.length));
    readSync(hatch, whole, 0, whole.length, HatchRegion.shareReply.at);
    return { ...decodeEnvelope(whole, hatch), isHatched: true };
  }
  const reply = envelope.subarray(Envelope.bytes);
  const [length, errno] = [reply.readUInt32LE(OutHeader.length), reply.readInt32LE(OutHeader.error)];
  const hints: Answer["hints"] = [];
  for (let at = aligned(length); at < reply.length; ) {
    const start = at + HintHeader.bytes;
    const end = start + reply.readUInt32LE(at + HintHeader.length);
    const node = readU64(reply, at + HintHeader.node);
    hints.push({
      kind: reply.readUInt32LE(at + HintHeader.kind),
      node,
      text: reply.toString("latin1", start, end),
    });
    at = aligned(end);
  }
  const error = errno === 0 ? undefined : errnoName(-errno);
  return {
    error,
    body: reply.subarray(OutHeader.bytes, length),
    flags,
    hints,
  };
}

/** For the host's tests: a real file server on a real folder, spoken to as the VM would, or would not. */
export class TestGuest implements Disposable {
  readonly base = realpathSync(mkdtempSync(`${tmpdir()}/pinfold-share-`));
  readonly share = `${this.base}/share`;
  readonly hatch = createHatch();
  readonly orders: Order[] = [];
  /** Failures that were not an errno, and those that would have ended the file server. */
  readonly faults: unknown[] = [];
  server: FileServer;
  requests: Duplex;
  readonly root: number;
  /** Called with each order before it is confirmed. */
  onOrder: (order: Order) => void = () => {};
  /** Whether a program in the guest is watching the share. */
  watches = true;
  private readonly stateFolder = `${this.base}/state`;
  private reply: Buffer | undefined;
  private digest = "";
  private isServed = true;

  /** @param watching How many watches inotify may have, or another watcher. */
  constructor(private readonly watching: number | ((shares: string[]) => Watcher) = 10_000) {
    for (const folder of [this.share, this.stateFolder]) mkdirSync(folder);
    [this.server, this.requests] = this.serve();
    this.root = this.lookUp(ROOT_NODE, "0").node;
  }

  /** Ends the file server as `down` does. `whileSaving` runs where the VM would be saved. */
  async suspend(whileSaving = () => {}): Promise<void> {
    this.digest = await this.server.suspend();
    whileSaving();
    this.requests.push(null);
    await this.server.finishSuspending();
    this.server.close();
    this.isServed = false;
    this.orders.length = 0;
  }

  resume(): void {
    [this.server, this.requests] = this.serve({ digest: this.digest, early: "" });
    this.isServed = true;
    this.server.goOn();
  }

  private serve(resumes?: FileServerOptions["resumes"]): [FileServer, Duplex] {
    const { watching, stateFolder } = this;
    const requests = port((envelope) => {
      this.reply = Buffer.from(envelope);
    });
    const notifications = port((frame) => setImmediate(() => this.obey(frame, notifications)));
    const fault = (error: unknown) => this.faults.push(error);
    const shares = [this.share];
    const watcher = typeof watching === "number" ? new InotifyWatcher(watching) : watching(shares);
    const parts = {
      tree: new DiskTree(shares),
      hooks: [],
      watcher,
      requests,
      notifications,
      hatch: this.hatch,
    };
    return [new FileServer({ ...parts, shares, stateFolder, resumes, report: fault, fail: fault }), requests];
  }

  send(opcode: number, node: number, body: Buffer[] = [], gid = 0): Answer | undefined {
    const message = Buffer.concat([
      struct(InHeader.bytes, { [InHeader.node]: node, [InHeader.gid]: gid }),
      ...body,
    ]);
    message.writeUInt32LE(message.length, InHeader.length);
    message.writeUInt32LE(opcode, InHeader.opcode);
    this.reply = undefined;
    this.requests.emit("data", message);
    return this.reply && decodeEnvelope(this.reply, this.hatch);
  }

  ask(...request: Parameters<TestGuest["send"]>): Answer {
    const answer = this.send(...request);
    if (!answer) throw new Error(`no reply: ${this.faults}`);
    return answer;
  }

  lookUp(folder: number, name: string) {
    return entryOf(this.ask(Opcode.lookup, folder, [named(name)]));
  }

  /** The node at a path from the share's root. */
  walk(path: string): number {
    return path.split("/").reduce((folder, name) => this.lookUp(folder, name).node, this.root);
  }

  create(folder: number, name: string, mode = 0o644) {
    return entryOf(this.ask(Opcode.create, folder, [struct(16, { 4: mode }), named(name)]));
  }

  read(node: number, size = 4096): Answer {
    return this.ask(Opcode.read, node, [struct(ReadIn.bytes, { [ReadIn.size]: size })]);
  }

  write(node: number, text: string, offset = 0, openFlags = 0): Answer {
    const fields = { [ReadIn.offset]: offset, [ReadIn.size]: text.length, [ReadIn.openFlags]: openFlags };
    return this.ask(Opcode.write, node, [struct(ReadIn.bytes, fields), Buffer.from(text)]);
  }

  /** One page of a listing. */
  list(folder: number, offset: number): { name: string; node: number; offset: number }[] {
    const fields = { [ReadIn.offset]: offset, [ReadIn.size]: 4096 };
    const { body } = this.ask(Opcode.readdirplus, folder, [struct(ReadIn.bytes, fields)]);
    const entries = [];
    for (let at = 0; at < body.length; ) {
      const dirent = at + EntryOut.bytes;
      const end = dirent + 24 + body.readUInt32LE(dirent + 16);
      entries.push({
        name: body.toString("latin1", dirent + 24, end),
        node: readU64(body, at),
        offset: readU64(body, dirent + 8),
      });
      at = aligned(end);
    }
    return entries;
  }

  /** What the guest has been ordered since the last call, once the host's changes have reached it. */
  async told() {
    await this.server.settle();
    const orders = this.orders.splice(0);
    const replays = orders.flatMap((order) => order.replay ?? []);
    return {
      invalidations: orders.flatMap((order) => order.invalidate ?? []),
      replays: replays.map((each) => `${each.kind} ${each.at.name}${"to" in each ? ` ${each.to.name}` : ""}`),
    };
  }

  [Symbol.dispose](): void {
    if (this.isServed) this.server.close();
    closeSync(this.hatch);
    rmSync(this.base, { recursive: true });
  }

  private obey(frame: Buffer, notifications: Duplex): void {
    const order: Order = JSON.parse(frame.subarray(HEADER_BYTES).toString());
    this.orders.push(order);
    this.onOrder(order);
    const isUnwatched = order.lookForWatchers && !this.watches;
    notifications.push(frameHeader(0, isUnwatched ? OrderAnswer.doneAndNobodyWatches : OrderAnswer.done, 0));
  }
}

function entryOf(answer: Answer) {
  if (answer.error) return { ...answer, node: 0, seconds: 0 };
  return {
    ...answer,
    node: readU64(answer.body, EntryOut.node),
    seconds: readU64(answer.body, EntryOut.nameSeconds),
  };
}

function port(onWrite: (bytes: Buffer) => void): Duplex {
  return new Duplex({
    writableHighWaterMark: Number.MAX_SAFE_INTEGER,
    read: () => {},
    write: (bytes, _encoding, done) => {
      onWrite(bytes);
      done();
    },
  });
}

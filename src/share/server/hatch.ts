import { readSync, writeSync } from "node:fs";
import { ProtocolError } from "../../link/frames.ts";
import { InHeader, MAX_REQUEST_BYTES } from "../../link/fuse.ts";
import { HatchRegion, MIN_HATCHED_BYTES, Pointer } from "../../link/hatch.ts";
import { Envelope, EnvelopeFlag, POINTER_OPCODE } from "../../link/share.ts";

const { shareRequest, shareReply } = HatchRegion;

function bareEnvelope(flags: number, length: number = Envelope.bytes): Buffer {
  const envelope = Buffer.allocUnsafe(Envelope.bytes);
  envelope.writeUInt32LE(length, Envelope.length);
  envelope.writeUInt32LE(flags, Envelope.flags);
  return envelope;
}

/** The file server's side of the hatch. The guest can write it at any time, so a request is copied out first. */
export class ShareHatch {
  private readonly request = Buffer.allocUnsafeSlow(MAX_REQUEST_BYTES);
  private isNew = true;

  constructor(
    private readonly fd: number,
    private readonly send: (bytes: Buffer) => void,
  ) {}

  /** Gives the request that a message from the port is, or points to. It is good until the next call. */
  requestIn(message: Buffer): Buffer | undefined {
    if (message.readUInt32LE(InHeader.opcode) !== POINTER_OPCODE) return message;
    const pointer = message.subarray(InHeader.bytes);
    if (pointer.length !== Pointer.bytes) throw new ProtocolError("the VM sent a malformed pointer");
    const [start, length] = [pointer.readUInt32LE(Pointer.start), pointer.readUInt32LE(Pointer.length)];
    if (length < InHeader.bytes || length > MAX_REQUEST_BYTES || start + length > shareRequest.bytes) {
      throw new ProtocolError(`the VM pointed to a file request of ${length} bytes at ${start}`);
    }
    // A resumed VM may have put it, or a part of it, in the hatch that it was suspended with.
    if (this.isNew) {
      this.isNew = false;
      return void this.send(bareEnvelope(EnvelopeFlag.sendAgain));
    }
    if (readSync(this.fd, this.request, 0, length, shareRequest.at + start) < length)
      throw new ProtocolError("the hatch has been cut short");
    return this.request.subarray(0, length);
  }

  reply(envelope: Buffer): void {
    if (envelope.length < MIN_HATCHED_BYTES) return this.send(envelope);
    writeSync(this.fd, envelope, 0, envelope.length, shareReply.at);
    this.send(bareEnvelope(EnvelopeFlag.inHatch, envelope.length));
  }
}

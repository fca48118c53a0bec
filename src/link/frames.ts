/** A frame is an 8-byte header (channel id u32, payload length u24, kind u8; little-endian) and a payload. */
export const HEADER_BYTES = 8;
export const MAX_PAYLOAD_BYTES = 1 << 20;

const LENGTH_OFFSET = 4;
const LENGTH_BYTES = 3;
const KIND_OFFSET = 7;

/** The peer broke the protocol. Whatever carried its bytes is closed. */
export class ProtocolError extends Error {}

/** The size, header included, of the frame whose header is at `at`. */
export const frameBytes = (bytes: Buffer, at: number) =>
  HEADER_BYTES + bytes.readUIntLE(at + LENGTH_OFFSET, LENGTH_BYTES);

export const frameKind = (bytes: Buffer, at: number) => bytes[at + KIND_OFFSET];

export function frameHeader(id: number, kind: number, length: number): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32LE(id, 0);
  header.writeUIntLE(length, LENGTH_OFFSET, LENGTH_BYTES);
  header[KIND_OFFSET] = kind;
  return header;
}

export type FrameHandler = (id: number, kind: number, payload: Buffer) => void;

/** Cuts a byte stream into frames, holding at most one frame. Payloads may be views of the chunks. */
export class FrameReader {
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private payload: Buffer | undefined;
  private filled = 0;

  constructor(private readonly onFrame: FrameHandler) {}

  push(chunk: Buffer): void {
    let at = 0;
    while (at < chunk.length) {
      const target = this.payload ?? this.header;
      const copied = chunk.copy(target, this.filled, at);
      at += copied;
      this.filled += copied;
      if (this.filled < target.length) return;
      this.filled = 0;
      if (this.payload) {
        this.payload = undefined;
        this.emit(target);
        continue;
      }
      const length = this.header.readUIntLE(LENGTH_OFFSET, LENGTH_BYTES);
      if (length > MAX_PAYLOAD_BYTES) throw new ProtocolError(`a frame of ${length} bytes is too long`);
      if (at + length > chunk.length) {
        this.payload = Buffer.allocUnsafe(length);
      } else {
        this.emit(chunk.subarray(at, at + length));
        at += length;
      }
    }
  }

  private emit(payload: Buffer): void {
    this.onFrame(this.header.readUInt32LE(0), this.header.readUInt8(KIND_OFFSET), payload);
  }
}

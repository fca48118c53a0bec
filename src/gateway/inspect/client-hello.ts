import { Refusal } from "../refusal.ts";

// RFC 8446, sections 4.1.2 and 5.1, and RFC 6066, section 3.
const HANDSHAKE_RECORD = 22;
const RECORD_HEADER_BYTES = 5;
const RECORD_LENGTH_OFFSET = 3;
const CLIENT_HELLO = 1;
const MESSAGE_HEADER_BYTES = 4;
const VERSION_AND_RANDOM_BYTES = 34;
const SERVER_NAME_EXTENSION = 0;
const HOST_NAME = 0;

const MAX_HELLO_BYTES = 32 << 10;
const MAX_RECORDS = 64;

const malformed = () => new Refusal("its TLS hello is malformed");

/** Either how many bytes there must be before it is worth asking again, or the server name, if any. */
export type HelloReading = { needs: number } | { serverName: string | undefined };

/** Reads the start of a TLS connection. The hello may be spread over several records. */
export function readClientHello(bytes: Buffer): HelloReading {
  let message = Buffer.alloc(0);
  let at = 0;
  for (let records = 0; records < MAX_RECORDS; records++) {
    const start = at + RECORD_HEADER_BYTES;
    if (bytes.length < start) return { needs: start };
    const end = start + bytes.readUInt16BE(at + RECORD_LENGTH_OFFSET);
    if (bytes[at] !== HANDSHAKE_RECORD || end > MAX_HELLO_BYTES) throw malformed();
    if (bytes.length < end) return { needs: end };
    message = Buffer.concat([message, bytes.subarray(start, end)]);
    at = end;
    if (message.length < MESSAGE_HEADER_BYTES) continue;
    const header = new Cursor(message);
    if (header.number(1) !== CLIENT_HELLO) throw malformed();
    const length = header.number(3);
    if (length <= header.left) return { serverName: serverNameOf(new Cursor(header.take(length))) };
  }
  throw malformed();
}

function serverNameOf(hello: Cursor): string | undefined {
  hello.take(VERSION_AND_RANDOM_BYTES);
  hello.vector(1); // session id
  hello.vector(2); // cipher suites
  hello.vector(1); // compression methods
  const extensions = hello.left > 0 ? hello.vector(2) : hello;
  const names: string[] = [];
  while (extensions.left > 0) {
    const type = extensions.number(2);
    const extension = extensions.vector(2);
    if (type !== SERVER_NAME_EXTENSION) continue;
    const list = extension.vector(2);
    while (list.left > 0) {
      if (list.number(1) !== HOST_NAME) throw malformed();
      names.push(list.take(list.number(2)).toString("latin1"));
    }
    if (extension.left > 0) throw malformed();
  }
  // Servers disagree on which of two names counts.
  if (names.length > 1 || hello.left > 0) throw malformed();
  return names[0];
}

class Cursor {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  get left(): number {
    return this.bytes.length - this.at;
  }

  take(count: number): Buffer {
    if (count > this.left) throw malformed();
    this.at += count;
    return this.bytes.subarray(this.at - count, this.at);
  }

  number(size: number): number {
    return this.take(size).readUIntBE(0, size);
  }

  /** A field that starts with its length, in so many bytes. */
  vector(lengthSize: number): Cursor {
    return new Cursor(this.take(this.number(lengthSize)));
  }
}

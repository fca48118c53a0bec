import type { Stream } from "../../src/ssh/protocol.ts";

const HEADER_BYTES = 8;
const LENGTH_AT = 4;
const STDOUT = 1;

/** Splits what the engine sends for a process with no terminal. Each frame names its stream and its length. */
export async function* frames(chunks: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<[Stream, Buffer]> {
  let pending = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + pending.readUInt32BE(LENGTH_AT);
      if (pending.length < end) break;
      yield [pending[0] === STDOUT ? "stdout" : "stderr", pending.subarray(HEADER_BYTES, end)];
      pending = pending.subarray(end);
    }
  }
}

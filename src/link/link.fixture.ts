import { setImmediate as turn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { frameHeader } from "./frames.ts";
import { Link, type LinkOptions } from "./link.ts";

export function frame(id: number, kind: number, contents: Buffer | string = ""): Buffer {
  const payload = Buffer.from(contents);
  return Buffer.concat([frameHeader(id, kind, payload.length), payload]);
}

/** Cuts `bytes` into pieces of these sizes, over and over. */
export function* cut(bytes: Buffer, sizes: number[]): Generator<Buffer> {
  for (let at = 0, index = 0; at < bytes.length; index++) {
    const size = sizes[index % sizes.length] ?? 1;
    yield bytes.subarray(at, at + size);
    at += size;
  }
}

/** The host's end of a link whose peer is played with `receive`. Its first channel has the id 1. */
export const linkToNobody = (options: Partial<LinkOptions> = {}) =>
  new Link({ write() {}, close() {} }, { ids: "odd", ...options });

/** What this process holds once its garbage is gone. */
export async function heldMegabytes(): Promise<number> {
  setFlagsFromString("--expose-gc");
  // Buffers are freed a turn after the collection that finds them.
  for (let round = 0; round < 3; round++) {
    runInNewContext("gc")();
    await turn();
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

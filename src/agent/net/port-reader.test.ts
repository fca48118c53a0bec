import { randomBytes } from "node:crypto";
import { closeSync, ftruncateSync, writeSync } from "node:fs";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Flow } from "../../gateway/flow.ts";
import { frameHeader } from "../../link/frames.ts";
import { MIN_HATCHED_BYTES } from "../../link/hatch.ts";
import { createHatch } from "../../vm/hatch.ts";
import { PortReader } from "./port-reader.ts";

const NOISE = randomBytes(2 << 20);
const length = fc.oneof(fc.nat(100), fc.integer({ min: MIN_HATCHED_BYTES - 16, max: 900_000 }));
const step = fc.record({ length, offset: fc.nat(1 << 20), reads: fc.oneof(fc.constant(0), fc.nat(20)) });

test("the guest gets every frame once and in order, however far behind it is", () => {
  let pointers = 0;
  const property = fc.property(fc.array(step, { minLength: 10, maxLength: 40 }), (steps) => {
    // A file stands in for the port. The host writes by position, and the guest reads on.
    const [port, hatch] = [createHatch(), createHatch()];
    ftruncateSync(port, 0);
    const flow = new Flow(new PassThrough(), hatch);
    const [sent, received] = [[], []];
    const reader = new PortReader(port, hatch, (frames) => {
      received.push(Buffer.from(frames));
      flow.acknowledge(frames.length);
    });
    let written = 0;
    for (const { length, offset, reads } of steps) {
      const frames = [frameHeader(1, 2, length), NOISE.subarray(offset, offset + length)];
      const packed = flow.pack(frames);
      if (packed.length < length) pointers++;
      written += writeSync(port, packed, 0, packed.length, written);
      sent.push(...frames);
      for (let read = 0; read < reads; read++) reader.read();
    }
    for (let left = written; left > 0; left -= 4096) reader.read();
    for (const fd of [port, hatch]) closeSync(fd);
    expect(Buffer.concat(received).equals(Buffer.concat(sent))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
  expect(pointers).toBeGreaterThan(100);
});

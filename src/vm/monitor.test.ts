import type { Socket } from "node:net";
import { duplexPair } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Monitor } from "./monitor.ts";

function connected() {
  const [near, qemu] = duplexPair();
  qemu.resume().write('{"QMP":{}}\r\n{"return":{}}\r\n');
  return { monitor: new Monitor(near as Socket), near, qemu };
}

test("answers go to their commands in order, past events and cuts", async () => {
  const { monitor, qemu } = connected();
  const answers = Promise.allSettled([monitor.execute("one"), monitor.execute("two")]);
  for (const piece of ['{"event":"STOP"}\r\n{"ret', 'urn":1}\r\n{"error":{"desc":"no"}}\r\n'])
    qemu.write(piece);
  expect(await answers).toMatchObject([{ value: 1 }, { reason: { message: "QEMU: no" } }]);
});

test("a line without an end closes the monitor", async () => {
  const { monitor, qemu } = connected();
  const answer = monitor.execute("one");
  qemu.write(Buffer.alloc(2 << 20, "x"));
  await expect(answer).rejects.toThrow("QEMU has ended");
});

test("whatever QEMU says, a command ends with a result or an error", async () => {
  const odd = fc.constantFrom('{"error":{"desc":{"toString":1}}}', '{"error":1}', '{"return":null}', "null");
  const property = fc.asyncProperty(fc.array(fc.oneof(fc.json(), fc.string(), odd)), async (lines) => {
    const { monitor, qemu } = connected();
    const answer = monitor.execute("one");
    qemu.write(`${lines.join("\n")}\n{"return":0}\n`);
    await answer.catch((error) => expect(error.message).toMatch(/^QEMU/));
  });
  await fc.assert(property, { seed: 20_240_611 });
});

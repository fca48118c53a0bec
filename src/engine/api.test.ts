import { duplexPair } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { askEngine } from "./api.ts";
import { containerList } from "./containers.ts";

function listFrom(answer: string) {
  const [ours, engine] = duplexPair();
  engine.resume().end(answer);
  return askEngine(ours, "/containers/json", containerList);
}

const ok = (body: string) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
const withPorts = (...Ports: object[]) =>
  ok(JSON.stringify([{ Id: "a".repeat(64), Names: ["/web"], Ports }]));

test("only published TCP ports count", async () => {
  const answer = withPorts(
    { PrivatePort: 80, PublicPort: 8080, Type: "tcp" },
    { PrivatePort: 53, PublicPort: 53, Type: "udp" },
    { PrivatePort: 5432, Type: "tcp" },
  );
  expect(await listFrom(answer)).toMatchObject([{ name: "web", ports: [{ guest: 8080, target: 80 }] }]);
});

test.each([
  ["nothing", ""],
  ["something other than HTTP", "\x00\x01"],
  ["half an answer", ok("[1, 2, 3]").slice(0, -4)],
  ["an error", "HTTP/1.1 500 Oops\r\nContent-Length: 2\r\n\r\n[]"],
  ["a change of protocol", "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"],
  ["five megabytes", ok(`[${" ".repeat(5 << 20)}]`)],
  ["a million wrong values", ok(`[${"{},".repeat(1e6)}{}]`)],
  ["a port that cannot exist", withPorts({ PrivatePort: 80, PublicPort: 70_000, Type: "tcp" })],
])("an engine that answers with %s is refused", async (_what, answer) => {
  await expect(listFrom(answer)).rejects.toThrow("gave no usable answer");
});

test("any damage to an answer gives a list or a short refusal", async () => {
  const sound = withPorts({ PrivatePort: 80, PublicPort: 8080, Type: "tcp" });
  const damage = fc.tuple(
    fc.nat(sound.length),
    fc.nat(8),
    fc.oneof(fc.string({ unit: "binary" }), fc.json()),
  );
  const property = fc.asyncProperty(damage, async ([at, length, inserted]) => {
    await listFrom(sound.slice(0, at) + inserted + sound.slice(at + length)).then(
      (list) => expect(list.map(({ id }) => id)).toEqual([expect.stringMatching(/^[0-9a-f]{64}$/)]),
      (error) => expect(error.message).toMatch(/^The yard's engine gave no usable answer.{0,600}$/s),
    );
  });
  await fc.assert(property, { seed: 20_240_611, numRuns: 300 });
});

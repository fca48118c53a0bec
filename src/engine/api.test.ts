import { duplexPair } from "node:stream";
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
  ["a port that cannot exist", withPorts({ PrivatePort: 80, PublicPort: 70_000, Type: "tcp" })],
])("an engine that answers with %s is refused", async (_what, answer) => {
  await expect(listFrom(answer)).rejects.toThrow("gave no usable answer");
});

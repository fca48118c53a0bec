import fc from "fast-check";
import { type AuthContext, type ParsedKey, utils } from "ssh2";
import { expect, test } from "vitest";
import { isOwner } from "../../src/ssh/protocol.ts";
import { planFor } from "./containers.ts";
import { frames } from "./frames.ts";
import { parseOwnerKeys } from "./owner.ts";

const [owner, stranger] = [0, 1].map(() => utils.generateKeyPairSync("ecdsa", { bits: 256 }));
const parsed = (text = "") => utils.parseKey(text) as ParsedKey;

test("the engine's frames come out whole however they are cut", async () => {
  const frame = fc.tuple(fc.constantFrom("stdout", "stderr"), fc.uint8Array().map(Buffer.from));
  const holds = fc.asyncProperty(fc.array(frame), fc.integer({ min: 1, max: 30 }), async (sent, step) => {
    const wire = Buffer.concat(
      sent.flatMap(([stream, bytes]) => [
        Buffer.of(stream === "stdout" ? 1 : 2, 0, 0, 0, 0, 0, 0, bytes.length),
        bytes,
      ]),
    );
    const chunks: Buffer[] = [];
    for (let at = 0; at < wire.length; at += step) chunks.push(wire.subarray(at, at + step));
    const received = [];
    for await (const each of frames(chunks)) received.push(each);
    expect(received).toEqual(sent);
  });
  await fc.assert(holds, { seed: 6 });
});

test("authorized_keys may have comments, CRLF and a BOM, but no options, private key or emptiness", () => {
  expect(parseOwnerKeys(`\ufeff${owner?.public}\r\n# mine\r\n\r\n${stranger?.public} a b\r\n`)).toHaveLength(
    2,
  );
  expect(() => parseOwnerKeys(`\ncommand="true" ${owner?.public}`)).toThrow("line 2");
  expect(() => parseOwnerKeys(owner?.private ?? "")).toThrow("line 1");
  expect(() => parseOwnerKeys("# none\n")).toThrow("no key");
});

test("only a signature by one of the owner's keys logs in", () => {
  const blob = Buffer.from("the session");
  const attempt = (claimed = "", signer = "") => {
    const key = { data: parsed(claimed).getPublicSSH() };
    const context = { method: "publickey", key, blob, signature: parsed(signer).sign(blob) };
    return isOwner(context as AuthContext, parseOwnerKeys(owner?.public ?? ""));
  };
  expect(attempt(owner?.public, owner?.private)).toBe(true);
  expect(attempt(owner?.public, stranger?.private)).toBe(false);
  expect(attempt(stranger?.public, stranger?.private)).toBe(false);
  expect(isOwner({ method: "none" } as AuthContext, parseOwnerKeys(owner?.public ?? ""))).toBe(false);
});

test.each(["rm --all", "stop ../host-key", "create devbox busybox", "start", "rm a b", "create a", ""])(
  "the command %j is refused with the usage",
  (command) => expect(() => planFor(command)).toThrow("create NAME IMAGE"),
);

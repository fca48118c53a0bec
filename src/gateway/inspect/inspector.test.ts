import { duplexPair } from "node:stream";
import { connect } from "node:tls";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Refusal } from "../refusal.ts";
import { Inspector } from "./inspector.ts";

const HOST = "good.example";
const get = (host: string, more = "") => `GET / HTTP/1.1\r\nHost: ${host}\r\n${more}\r\n`;
const post = (fields: string, body: string) => `POST / HTTP/1.1\r\nHost: ${HOST}\r\n${fields}\r\n\r\n${body}`;

/** What reaches the server of a stream that is cut at these places, and why the rest did not. */
function inspect(text: string, { webOnly = true, cuts = [] as number[], host = HOST } = {}) {
  const inspector = new Inspector({ host, webOnly });
  const edges = [...new Set([0, ...cuts.map((cut) => cut % text.length), text.length])].sort((a, b) => a - b);
  let passed = "";
  try {
    for (const [index, start] of edges.slice(0, -1).entries()) {
      const pieces = inspector.fromClient(Buffer.from(text.slice(start, edges[index + 1]), "latin1"));
      passed += Buffer.concat(pieces).toString("latin1");
    }
    return { passed };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { passed, refused: error.message };
  }
}

/** Holds however the stream is cut, on the web's ports and on any other. */
function always(text: string, check: (result: ReturnType<typeof inspect>) => void): void {
  const options = fc.record({ webOnly: fc.boolean(), cuts: fc.array(fc.nat(), { maxLength: 30 }) });
  fc.assert(
    fc.property(options, (drawn) => void check(inspect(text, drawn))),
    { seed: 4, numRuns: 60 },
  );
}

function realHello(servername?: string): Promise<string> {
  const [socket, wire] = duplexPair();
  connect({ socket, servername });
  return new Promise((resolve) => wire.once("data", (bytes) => resolve(bytes.toString("latin1"))));
}

function inRecordsOf(size: number, hello: string): string {
  const pieces = hello.slice(5).match(new RegExp(`[^]{1,${size}}`, "g")) ?? [];
  return pieces.map((piece) => `\x16\x03\x01\0${String.fromCharCode(piece.length)}${piece}`).join("");
}

describe("TLS", () => {
  it("passes untouched when it names the allowed host, in one record or several", async () => {
    const hello = await realHello("Good.Example");
    for (const text of [`${hello}more`, inRecordsOf(20, hello)]) {
      always(text, (result) => expect(result).toEqual({ passed: text }));
    }
  });

  it("is refused, with no byte sent, when it names another host or none", async () => {
    const other = await realHello("evil.example");
    for (const text of [other, inRecordsOf(20, other)]) {
      always(text, (result) =>
        expect(result).toEqual({ passed: "", refused: "its TLS server name is evil.example" }),
      );
    }
    expect(inspect(await realHello())).toEqual({ passed: "", refused: "it has no TLS server name" });
  });

  it("needs no name when the rule is for an address", async () => {
    expect(inspect(await realHello(), { host: "192.0.2.1" }).refused).toBeUndefined();
    expect(inspect(await realHello("evil.example"), { host: "192.0.2.1" }).refused).toBeDefined();
  });

  it("lets no damaged hello for another host through", async () => {
    const hello = await realHello("evil.example");
    const damage = fc.array(fc.tuple(fc.nat(hello.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(damage, (changes) => {
        const bytes = Buffer.from(hello, "latin1");
        for (const [at, value] of changes) bytes[at] = value;
        expect(inspect(bytes.toString("latin1")).passed).toBe("");
      }),
      { seed: 4, numRuns: 2000 },
    );
  });
});

describe("HTTP", () => {
  it("passes kept-alive requests untouched, whatever their bodies hold", () => {
    const inner = get("evil.example");
    const text =
      get("GOOD.example.:8080") +
      post(`Content-Length: ${inner.length}`, `${inner}\r\n`) +
      post(
        "Transfer-Encoding: chunked",
        `${inner.length.toString(16)};x=y\r\n${inner}\r\n0\r\nSum: 1\r\n\r\n`,
      ) +
      `GET http://${HOST}/ HTTP/1.0\r\nhost:${HOST}\r\n\r\n`;
    always(text, (result) => expect(result).toEqual({ passed: text }));
  });

  it.each(
    Object.entries({
      "another Host": get("evil.example"),
      "another Host on a later request": get(HOST) + get("evil.example"),
      "another Host after blank lines": `\r\n\r\n${get("evil.example")}`,
      "two Hosts": get(HOST, "Host: evil.example\r\n"),
      "no Host": "GET / HTTP/1.0\r\nX: evil\r\n\r\n",
      "a space before the colon": get(HOST, "Host : evil.example\r\n"),
      "a folded line": get(HOST, " evil.example\r\n"),
      "a bare line feed": get(HOST, "X: y\nHost: evil.example\r\n"),
      "a bare carriage return": get(HOST, "X: y\rHost: evil.example\r\n"),
      "another host in the target": `GET http://other.example/ HTTP/1.1\r\nHost: ${HOST}\r\nX: evil\r\n\r\n`,
      "a tunnel": `CONNECT other.example:443 HTTP/1.1\r\nHost: ${HOST}\r\n\r\nevil`,
      "two lengths": post("Content-Length: 0\r\nContent-Length: 4", "evil"),
      "a length and chunks": post("Content-Length: 9\r\nTransfer-Encoding: chunked", "0\r\n\r\nevil"),
      "an odd encoding": post("Transfer-Encoding: xchunked", "4\r\nevil\r\n"),
      "a chunk that overruns": post("Transfer-Encoding: chunked", "1\r\n-evil\r\n"),
      "a Host in a trailer": post("Transfer-Encoding: chunked", "0\r\nHost: evil.example\r\n\r\n"),
      "an upgrade that was not granted": get(HOST, "Upgrade: websocket\r\n") + get("evil.example"),
      "HTTP/2 without TLS": "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\nevil",
      "an endless head": get(HOST, `X: evil${"l".repeat(70_000)}\r\n`),
    }),
  )("refuses %s", (_kind, text) => {
    always(text, ({ passed, refused }) => {
      expect(refused).toBeDefined();
      expect(passed).not.toContain("evil");
    });
  });

  it("stops looking once the server has granted the first request a WebSocket", () => {
    const afterReply = (requests: string, reply: string) => () => {
      const inspector = new Inspector({ host: HOST, webOnly: true });
      inspector.fromClient(Buffer.from(requests));
      inspector.fromServer(Buffer.from(`HTTP/1.1 ${reply}\r\n\r\n`));
      return inspector.fromClient(Buffer.from("\x81frame\n"));
    };
    const upgrade = get(HOST, "Upgrade: websocket\r\n");
    expect(afterReply(upgrade, "101 Switching Protocols")()).toHaveLength(1);
    expect(afterReply(upgrade, "200 OK")).toThrow(Refusal);
    expect(afterReply(get(HOST) + upgrade, "101 Switching Protocols")).toThrow(Refusal);
  });
});

describe("other protocols", () => {
  const samples = [
    "SSH-2.0-OpenSSH\r\n\0\0",
    "*1\r\n$4\r\nPING\r\n",
    "\0\0\0\b\x04\xd2\x16/",
    "half a line",
    "GET key\r\n",
  ];

  it.each(samples)("pass at once off the web's ports: %j", (text) => {
    expect(inspect(text, { webOnly: false, cuts: [1, 3] })).toEqual({ passed: text });
  });

  it.each(samples)("do not pass on the web's ports: %j", (text) => {
    expect(inspect(text).passed).toBe("");
  });

  it("are cut off when the server turns out to speak HTTP", () => {
    const inspector = new Inspector({ host: HOST, webOnly: false });
    inspector.fromClient(Buffer.from("\0odd"));
    expect(() => inspector.fromServer(Buffer.from("HTTP/1.1 200 OK"))).toThrow(Refusal);
  });
});

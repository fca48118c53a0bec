import type { Socket } from "node:net";
import { type Duplex, duplexPair } from "node:stream";
import { decode, encode } from "dns-packet";
import { onTestFinished, vi } from "vitest";
import { Gateway } from "./gateway.ts";
import type { LogEntry } from "./log.ts";
import { testPort } from "./port.fixture.ts";
import type { Rule } from "./rules/rule.ts";
import { SecretKeeper } from "./secrets/keeper.ts";

// Nothing here touches a network: the resolver is a table, and the dialer hands out one end of a pipe.

export const PUBLIC = "93.184.216.34";
export const HOST = "good.example";

export function harness(
  rules: Rule[],
  zone: Record<string, string[]> = { [HOST]: [PUBLIC] },
  environment = {},
) {
  const resolved: string[] = [];
  const dialled: { addresses: string[]; port: number; server: Duplex }[] = [];
  const log: LogEntry[] = [];
  const lost: string[] = [];
  const { guest, guestEnd, ...vm } = testPort();
  const gateway = new Gateway({
    ...vm,
    keeper: new SecretKeeper({ keys: () => Promise.reject(), addedAuthorities: () => [] }),
    record: (entry) => log.push(entry),
    onLost: (reason) => lost.push(reason),
    network: {
      environment,
      ownNetworks: () => ["93.184.1.7/24"],
      async resolve(name) {
        resolved.push(name);
        return zone[name] ?? Promise.reject(new Error(`${name} is unknown`));
      },
      async dial(addresses, port) {
        const [client, server] = duplexPair();
        dialled.push({ addresses, port, server });
        return client as Socket;
      },
    },
  });
  gateway.setRules(rules);
  onTestFinished(() => gateway.close());

  async function lookUp(name: string, type: "A" | "AAAA" | "TXT" = "A", tile?: string) {
    const channel = guest.open({ query: encode({ questions: [{ name, type }] }).toString("base64"), tile });
    channel.end();
    const reply = decode(await new Promise<Buffer>((resolve) => (channel.onData = resolve)));
    const { rcode, answers } = reply as unknown as { rcode: string; answers: { data: string }[] };
    return { rcode, address: answers[0]?.data };
  }

  async function connect(host: string, port: number, says = "", tile?: string) {
    const address = /^[\d.]+$/.test(host) ? host : (await lookUp(host)).address;
    const channel = guest.open({ address, port, tile });
    const client = { channel, heard: "", closed: new Promise((resolve) => (channel.onClose = resolve)) };
    channel.onData = (bytes) => (client.heard += bytes);
    if (says) channel.write(Buffer.from(says));
    return client;
  }

  const server = (index = 0) => vi.waitUntil(() => dialled[index]?.server, { interval: 1, timeout: 10_000 });
  return { gateway, guest, guestEnd, resolved, dialled, log, lost, lookUp, connect, server };
}

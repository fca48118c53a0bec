import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { expect, it, onTestFinished } from "vitest";
import { PortForwarder } from "./ports.ts";

const LOOPBACKS = Object.values(networkInterfaces())
  .flatMap((addresses = []) => addresses.map(({ address }) => address))
  .filter((address) => ["127.0.0.1", "::1"].includes(address));

function newForwarder(): PortForwarder {
  const forwarder = new PortForwarder((socket, guest) => socket.write(`${guest} at ${socket.localAddress}`));
  onTestFinished(async () => void (await forwarder.publish([])));
  return forwarder;
}

async function occupy(host: string, port = 0) {
  const server = createServer().listen(port, host);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}

it("listens on each loopback address, and on no other", async () => {
  const [{ host } = { host: 0 }] = await newForwarder().publish([{ guest: 28_100 }]);
  for (const address of LOOPBACKS) {
    expect(String(await once(connect(host, address), "data"))).toBe(`28100 at ${address}`);
  }
  // Linux would refuse this beside a listener on every address.
  expect(await occupy("127.0.0.2", host)).toBe(host);
});

it.each(LOOPBACKS)(
  "takes another port when one is taken on %s, and leaves its neighbour its own",
  async (address) => {
    const taken = await occupy(address, 28_200);
    const ports = await newForwarder().publish([{ guest: taken }, { guest: taken + 1 }]);
    expect(ports.map(({ host }) => host)).toEqual([taken + 2, taken + 1]);
  },
);

it("takes no privileged port, even as root", async () => {
  const [published] = await newForwarder().publish([{ guest: 80 }]);
  expect(published?.host).toBeGreaterThanOrEqual(8080);
});

it("closes a port that is no longer published, with its connections, and keeps the others where they are", async () => {
  const forwarder = newForwarder();
  const [gone, kept] = await forwarder.publish([{ guest: 28_300 }, { guest: 28_301 }]);
  const client = connect(gone?.host ?? 0, "127.0.0.1");
  await once(client, "data");
  const closed = once(client, "close");
  expect(await forwarder.publish([{ guest: 28_301, prefer: 28_400 }])).toEqual([kept]);
  await closed;
  expect(await occupy("127.0.0.1", gone?.host)).toBe(gone?.host);
});

it("refuses too many ports", async () => {
  const many = Array.from({ length: 257 }, (_, index) => ({ guest: 20_000 + index }));
  await expect(newForwarder().publish(many)).rejects.toThrow(/at most 256/);
});

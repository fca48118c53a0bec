import { constants, openSync } from "node:fs";
import { serve } from "../../link/calls.ts";
import type { Channel } from "../../link/channel.ts";
import { Link } from "../../link/link.ts";
import { type FromGuest, type Inbound, MAX_QUERY_BYTES, RESOLVER_ADDRESS } from "../../link/net.ts";
import { portPath } from "../system/port.ts";
import { announceReady } from "../system/ready.ts";
import { Poller, READABLE } from "./poller.ts";
import { PortWire } from "./port-wire.ts";
import { Relay } from "./relay.ts";
import { applySettings } from "./settings.ts";
import * as sockets from "./sockets.ts";

// Hands lookups and caught connections to the host, which decides on them. Nothing here is a defence.

/** Where guest/files/usr/lib/pinfold/prepare-network redirects to: a port that no project wants. */
const CATCH_PORT = 1;
const DNS_PORT = 53;

const poller = new Poller();
const port = openSync(portPath("net"), constants.O_RDWR | constants.O_NONBLOCK);
const wire = new PortWire(port, poller, (frames) => link.receive(frames));
const link: Link = new Link(wire, {
  ids: "even",
  maxChannels: Number.POSITIVE_INFINITY,
  onChannel: serve({ settings: applySettings, begin }, { inbound }),
  onClose(reason) {
    throw new Error(reason);
  },
});
const open = (request: FromGuest) => link.open(request);

function inbound(channel: Channel, { port }: Inbound["params"]): void {
  // A server that listens on "localhost" may have taken either address.
  new Relay(channel, poller, wire).connect([
    sockets.ipv4Address("127.0.0.1", port),
    sockets.ipv6Loopback(port),
  ]);
}

const listener = sockets.listenOn(sockets.ipv4Address("127.0.0.1", CATCH_PORT));

function catchConnection(): void {
  const fd = sockets.accept(listener);
  if (fd < 0) return;
  const destination = sockets.originalDestination(fd);
  if (!destination || destination.address === "127.0.0.1") sockets.abort(fd);
  else new Relay(open(destination), poller, wire).adopt(fd);
}

const resolver = sockets.datagramSocket(sockets.ipv4Address(RESOLVER_ADDRESS, DNS_PORT));
const query = Buffer.alloc(MAX_QUERY_BYTES);

function passQuery(): void {
  const datagram = sockets.receiveDatagram(resolver, query);
  if (!datagram) return;
  const channel = open({ query: query.toString("base64", 0, datagram.length) });
  channel.onData = (reply) => sockets.sendDatagram(resolver, reply, datagram.sender);
  channel.end();
}

function begin(): void {
  poller.watch(listener, READABLE, catchConnection);
  poller.watch(resolver, READABLE, passQuery);
}

const settled = Promise.resolve();
const scheduleTurn = () => process.nextTick(turn);

/** The link writes in a microtask, and a tick that a microtask schedules runs after the last of them. */
function turn(): void {
  wire.endTurn();
  poller.turn();
  settled.then(scheduleTurn);
}

announceReady();
turn();

import { constants, openSync } from "node:fs";
import { serve } from "../../link/calls.ts";
import type { Channel } from "../../link/channel.ts";
import { Link } from "../../link/link.ts";
import {
  type FromGuest,
  type Inbound,
  type NetCalls,
  PROGRESS_BYTES,
  RESOLVER_ADDRESS,
} from "../../link/net.ts";
import { openHatch } from "../system/hatch.ts";
import { portPath } from "../system/port.ts";
import { announceReady } from "../system/ready.ts";
import { Catcher } from "./catcher.ts";
import { Poller } from "./poller.ts";
import { PortReader } from "./port-reader.ts";
import { PortWire } from "./port-wire.ts";
import { Relay } from "./relay.ts";
import { applySettings } from "./settings.ts";
import * as sockets from "./sockets.ts";
import { TileNetworks } from "./tile-networks.ts";

// Hands lookups and caught connections to the host, which decides on them. Nothing here is a defence
// of the host.

const poller = new Poller();
const port = openSync(portPath("net"), constants.O_RDWR | constants.O_NONBLOCK);
const reader = new PortReader(port, openHatch(), receive);
const wire = new PortWire(port, poller, () => reader.read());
const link: Link = new Link(wire, {
  ids: "even",
  maxChannels: Number.POSITIVE_INFINITY,
  onChannel: serve({ settings: applySettings, begin, pause, joinTile, leaveTile }, { inbound }),
  onClose(reason) {
    throw new Error(reason);
  },
});
const open = (request: FromGuest) => link.open(request);
const tiles = new TileNetworks({ poller, wire, open });
const yard = new Catcher({ poller, wire, open });
yard.listen("127.0.0.1", RESOLVER_ADDRESS);

let progress: Channel | undefined;
let unreported = 0;

function receive(frames: Buffer): void {
  unreported += frames.length;
  if (unreported >= PROGRESS_BYTES) {
    progress ??= open({ progress: true });
    progress.note(unreported);
    unreported = 0;
  }
  link.receive(frames);
}

function inbound(channel: Channel, { port, tile }: Inbound["params"]): void {
  const dial = tile === undefined ? sockets.connectTo : (address: Buffer) => tiles.connectTo(tile, address);
  // A server that listens on "localhost" may have taken either address.
  new Relay(channel, poller, wire, dial).connect([
    sockets.ipv4Address("127.0.0.1", port),
    sockets.ipv6Loopback(port),
  ]);
}

function joinTile(network: NetCalls["joinTile"]): void {
  tiles.join(network);
}

function leaveTile({ tile }: NetCalls["leaveTile"]): void {
  tiles.leave(tile);
}

function pause(): void {
  poller.holdBack(port);
  // The next gateway counts what it sends from nothing.
  progress = undefined;
  unreported = 0;
}

function begin(): void {
  poller.release();
  yard.begin();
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

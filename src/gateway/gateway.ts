import { isIPv4, type Socket } from "node:net";
import { callGuest, callGuestLast } from "../link/calls.ts";
import type { Channel } from "../link/channel.ts";
import { type Link, linkOverSocket } from "../link/link.ts";
import type { Inbound, NetCalls } from "../link/net.ts";
import { type Admission, Connection, type Destination, type Surroundings } from "./connection.ts";
import type { Network } from "./dial/network.ts";
import { Router } from "./dial/router.ts";
import { Flow } from "./flow.ts";
import { parseGuestRequest, parseProgress } from "./guest-request.ts";
import type { LogEntry } from "./log.ts";
import { Refusal } from "./refusal.ts";
import { answerQuery, type SavedAddresses, SyntheticAddresses } from "./resolver.ts";
import { decide, type Rule, rulesFor } from "./rules/rule.ts";
import { isWithin, narrowRules, type TileReach } from "./rules/tile-access.ts";
import type { SecretKeeper } from "./secrets/keeper.ts";
import { modeRules, modeSetting, type Secret } from "./secrets/secret.ts";
import { StrayWatch } from "./secrets/strays.ts";
import { Splice } from "./splice.ts";

export interface GatewayOptions {
  /** The host's end of the VM's `net` port. */
  port: Socket;
  hatch: number;
  network: Network;
  keeper: SecretKeeper;
  /** What `suspend` gave in the gateway that this one follows. */
  addresses?: SavedAddresses;
  record(entry: LogEntry): void;
  /** The link to the guest is gone, or the guest broke its protocol. */
  onLost(reason: string): void;
}

/** A connection, or a lookup, which has no port. */
type Asked = Pick<LogEntry, "host" | "port" | "tile">;

/** The most connections that may be open in each direction. */
export const MAX_CONNECTIONS = 2048;
const REVIEW_INTERVAL_MS = 1000;
const CALL_TIMEOUT_MS = 120_000;

/**
 * The host's end of everything that leaves the VM. It believes nothing that the guest says: a connection
 * is decided here, by the name that its address was given for.
 */
export class Gateway {
  private readonly link: Link;
  private readonly surroundings: Surroundings;
  private readonly addresses: SyntheticAddresses;
  private readonly connections = new Set<Connection>();
  private readonly announced = new WeakSet<Connection>();
  private readonly borrowed = new Set<Rule>();
  private readonly reviewTimer = setInterval(() => this.review(), REVIEW_INTERVAL_MS).unref();
  private standing: readonly Rule[] = [];
  private rules: readonly Rule[] = [];
  private tiles: ReadonlyMap<string, TileReach> = new Map();
  private inboundCount = 0;

  /** Denies everything until `setRules` is called. */
  constructor(private readonly options: GatewayOptions) {
    const { port, hatch, network, keeper, onLost } = options;
    this.addresses = new SyntheticAddresses(options.addresses);
    const flow = new Flow(port, hatch);
    this.surroundings = {
      network,
      router: new Router(network),
      flow,
      keeper,
      dialling: new Set(),
      admit: (target) => this.admit(target, Date.now()),
      deny: (target, error) => this.deny(target, error),
      closed: (connection) => {
        this.connections.delete(connection);
        this.log(connection);
      },
    };
    this.link = linkOverSocket(
      port,
      {
        ids: "odd",
        maxChannels: 3 * MAX_CONNECTIONS,
        onChannel: (channel, request) => this.accept(channel, request),
        onClose: (reason) => {
          clearInterval(this.reviewTimer);
          onLost(reason);
        },
      },
      (frames) => flow.pack(frames),
    );
  }

  /** Takes effect at once, on open connections too. */
  setRules(rules: readonly Rule[], secrets: Secret[] = this.options.keeper.secrets): void {
    this.standing = rules;
    this.options.keeper.set(secrets);
    this.rules = [...this.borrowed, ...rules, ...secrets.flatMap(modeRules)];
    this.review();
  }

  /** Takes effect at once, too. A tile that is not among these is denied everything. */
  setTiles(tiles: ReadonlyMap<string, TileReach>): void {
    this.tiles = tiles;
    this.review();
  }

  /** Adds a rule that is stored nowhere, until the returned function is called. */
  borrowRule(rule: Rule): () => void {
    this.borrowed.add(rule);
    this.setRules(this.standing);
    return () => {
      this.borrowed.delete(rule);
      this.setRules(this.standing);
    };
  }

  get openConnections(): LogEntry[] {
    return [...this.connections].filter(({ rule }) => !rule.unlogged).map(({ entry }) => entry);
  }

  async tellGuest<Name extends keyof NetCalls>(name: Name, params: NetCalls[Name]): Promise<void> {
    await callGuest(this.link, { name, params }, CALL_TIMEOUT_MS);
  }

  /** Carries a connection from the host to a port on the VM's loopback, or on a tile's. */
  carryIn(socket: Socket, port: number, tile?: string): void {
    if (this.inboundCount >= MAX_CONNECTIONS) return void socket.destroy();
    this.inboundCount++;
    const channel = this.link.open({ name: "inbound", params: { port, tile } } satisfies Inbound);
    new Splice(channel, this.surroundings.flow, { closed: () => this.inboundCount-- }).attach(socket);
  }

  /** Ends every connection, and leaves the port with nothing under way. */
  async suspend(): Promise<SavedAddresses> {
    // After the first, the guest opens nothing. It answers the second after it has read every reset.
    await this.tellGuest("pause", undefined);
    await callGuestLast(this.link, { name: "pause" }, CALL_TIMEOUT_MS);
    return this.addresses.save();
  }

  close(): void {
    for (const connection of this.connections) connection.close();
    this.link.close("the yard has stopped");
  }

  private accept(channel: Channel, raw: unknown): void {
    const request = parseGuestRequest(raw);
    if ("progress" in request) {
      channel.onNote = (note) => this.surroundings.flow.acknowledge(parseProgress(note));
      return;
    }
    const { tile } = request;
    if ("query" in request) {
      const reply = answerQuery(Buffer.from(request.query, "base64"), (name) => this.lookUp(name, tile));
      if (reply) channel.write(reply);
      return channel.end();
    }
    const target = {
      host: this.addresses.nameAt(request.address) ?? request.address,
      port: request.port,
      tile,
    };
    try {
      const admission = this.admit(target, Date.now());
      if (Math.max(this.connections.size, this.surroundings.dialling.size) >= MAX_CONNECTIONS) {
        throw new Refusal(`${MAX_CONNECTIONS} connections are open already`);
      }
      this.connections.add(new Connection(channel, target, admission, this.surroundings));
    } catch (error) {
      channel.reset("denied");
      this.deny(target, error as Error);
    }
  }

  private lookUp(name: string, tile: string | undefined): string | undefined {
    if (isIPv4(name)) return undefined;
    const isAllowed = (host: string) => this.rulesOf({ host, tile }, Date.now()).length > 0;
    if (isAllowed(name)) return this.addresses.addressOf(name);
    // apt, for one, asks for a service record before each connection, and does well without.
    const host = name.replace(/^_[^.]+\._(tcp|udp)\./, "");
    if (!isAllowed(host)) this.deny({ host, tile }, this.refusal({ host, tile }, "this name"));
    return undefined;
  }

  private rulesOf({ host, tile }: Asked, now: number): Rule[] {
    const rules = rulesFor(this.rules, host, now);
    return tile === undefined ? rules : narrowRules(rules, host, this.tiles.get(tile));
  }

  /** `pinfold allow` is no help to a tile whose own list leaves the host out. */
  private refusal(asked: Asked, what: string): Refusal {
    const reach = asked.tile === undefined ? undefined : this.tiles.get(asked.tile);
    if (asked.tile === undefined || isWithin(reach, asked))
      return new Refusal(`no rule allows ${what}`, "allow");
    return new Refusal(`the tile's grants leave ${what} out`);
  }

  /** By one reading of the clock, or a mode's rule could let in what the mode no longer checks. */
  private admit(target: Destination, now: number): Admission {
    const rule = decide(this.rulesOf(target, now), target, now);
    if (!rule) throw this.refusal(target, "it");
    const { keeper } = this.options;
    const grants = target.tile === undefined ? undefined : (this.tiles.get(target.tile)?.secrets ?? []);
    const bindings = keeper.bindingsAt(target, grants, now);
    const guard = keeper.guarding(target.host, now);
    if (guard && !bindings.some(({ secret }) => secret === guard)) {
      throw new Refusal(`${modeSetting(guard)} cannot tell a read from a write there`);
    }
    return { rule, bindings };
  }

  private deny(target: Asked, error: Error): void {
    const time = new Date().toISOString();
    const mend = error instanceof Refusal ? error.mend : undefined;
    const { keeper } = this.options;
    const off = mend === "allow" ? keeper.switchedOff(target, Date.now()) : undefined;
    const stray = new StrayWatch(keeper.secrets).findIn(target.host);
    this.options.record({
      time,
      ...target,
      verdict: "denied",
      sent: 0,
      received: 0,
      reason: error.message,
      mend,
      mode: off && modeSetting(off),
      warning: stray && keeper.warn(stray, target),
    });
  }

  /** Closes what the rules no longer allow, by the wall clock, which also runs while the host sleeps. */
  private review(): void {
    const now = Date.now();
    for (const connection of this.connections) {
      const objection = connection.objection();
      if (objection) connection.close(objection);
      else if (now - connection.began >= REVIEW_INTERVAL_MS && !this.announced.has(connection)) {
        this.announced.add(connection);
        this.log(connection);
      }
    }
  }

  private log(connection: Connection): void {
    if (!connection.rule.unlogged) this.options.record(connection.entry);
  }
}

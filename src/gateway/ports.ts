import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { errorCode, lacksIpv6, PinfoldError } from "../host/errors.ts";
import { MAX_PORT } from "./rules/rule.ts";

export interface WantedPort {
  guest: number;
  /** The host port to try first. By default, the guest's own number. */
  prefer?: number;
}

export interface PublishedPort {
  guest: number;
  host: number;
}

const MAX_PUBLISHED_PORTS = 256;
const FIRST_UNPRIVILEGED_PORT = 1024;
/** 80 becomes 8080, and 443 becomes 8443. */
const PRIVILEGED_OFFSET = 8000;
const NEIGHBOURS = 20;
const ANY_PORT = 0;
const BACKLOG = 4096;
const UNAVAILABLE = ["EADDRINUSE", "EACCES"];

interface Forward {
  host: number;
  servers: Server[];
  sockets: Set<Socket>;
}

/** Listens on the host's two loopback addresses, and on no other, for the guest ports that it is given. */
export class PortForwarder {
  private readonly forwards = new Map<number, Forward>();
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly onConnection: (socket: Socket, guestPort: number) => void) {}

  get published(): PublishedPort[] {
    const ports = [...this.forwards].map(([guest, { host }]) => ({ guest, host }));
    return ports.sort((left, right) => left.guest - right.guest);
  }

  /** Forwards exactly these ports from now on. One that is forwarded already keeps its host port. */
  publish(wanted: WantedPort[]): Promise<PublishedPort[]> {
    const result = this.turn.then(() => this.apply(wanted));
    this.turn = result.catch(() => {});
    return result;
  }

  private async apply(wanted: WantedPort[]): Promise<PublishedPort[]> {
    const byGuest = new Map(wanted.map(({ guest, prefer = guest }) => [guest, prefer]));
    if (byGuest.size > MAX_PUBLISHED_PORTS) {
      throw new PinfoldError(
        `${byGuest.size} ports are published, and a yard forwards at most ${MAX_PUBLISHED_PORTS}.`,
        "Publish fewer ports.",
      );
    }
    for (const [guest, forward] of this.forwards) {
      if (byGuest.has(guest)) continue;
      this.forwards.delete(guest);
      for (const server of forward.servers) server.close();
      for (const socket of forward.sockets) socket.destroy();
    }
    // First choices first, so that a port that has to move does not take another's.
    for (const [guest, prefer] of byGuest) {
      if (prefer >= FIRST_UNPRIVILEGED_PORT) await this.forward(guest, [prefer]);
    }
    for (const [guest, prefer] of byGuest) await this.forward(guest, alternatives(prefer));
    return this.published;
  }

  private async forward(guest: number, candidates: number[]): Promise<void> {
    for (const candidate of candidates) {
      if (this.forwards.has(guest)) return;
      const forward: Forward = { host: candidate, servers: [], sockets: new Set() };
      try {
        await this.listen(guest, forward, "127.0.0.1");
        await this.listen(guest, forward, "::1").catch((error) => {
          if (!lacksIpv6(error)) throw error;
        });
        this.forwards.set(guest, forward);
      } catch (error) {
        for (const server of forward.servers) server.close();
        if (!UNAVAILABLE.includes(errorCode(error) ?? "")) throw error;
      }
    }
  }

  private async listen(guest: number, forward: Forward, address: string): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      forward.sockets.add(socket);
      socket.on("close", () => forward.sockets.delete(socket));
      this.onConnection(socket, guest);
    });
    await once(server.listen({ host: address, port: forward.host, backlog: BACKLOG }), "listening");
    // A failed accept, as when descriptors run out, costs that one connection.
    server.on("error", () => {});
    forward.servers.push(server);
    forward.host = (server.address() as AddressInfo).port;
  }
}

/** Ports that are easy to guess from the wanted one, and then any that is free on both addresses. */
function alternatives(wanted: number): number[] {
  const first = wanted < FIRST_UNPRIVILEGED_PORT ? wanted + PRIVILEGED_OFFSET : wanted + 1;
  const near = Array.from({ length: NEIGHBOURS }, (_, step) => first + step);
  return [...near.filter((port) => port <= MAX_PORT), ...near.map(() => ANY_PORT)];
}

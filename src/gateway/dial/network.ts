import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { networkInterfaces } from "node:os";

/** All that the gateway does to the world outside. */
export interface Network {
  resolve(name: string): Promise<string[]>;
  /** Connects to the first of these addresses that answers. */
  dial(addresses: string[], port: number): Promise<Socket>;
  /** The networks of the host's interfaces, in CIDR form. */
  ownNetworks(): string[];
  environment: NodeJS.ProcessEnv;
}

export const DIAL_TIMEOUT_MS = 30_000;
/** Node gives an address up for the next after 250 ms, which is less than a round trip on some lines. */
const ATTEMPT_TIMEOUT_MS = 2000;

export const hostNetwork: Network = {
  resolve: async (name) => (await lookup(name, { all: true })).map(({ address }) => address),
  dial,
  ownNetworks: () =>
    Object.values(networkInterfaces()).flatMap((own = []) => own.flatMap(({ cidr }) => cidr ?? [])),
  environment: process.env,
};

async function dial(addresses: string[], port: number): Promise<Socket> {
  // Node tries several addresses only for a name, so it gets a stand-in that resolves to the checked ones.
  const checked: LookupFunction = (_name, _options, found) => {
    const all = addresses.map((address) => ({ address, family: isIP(address) }));
    process.nextTick(found, null, all);
  };
  const socket = connect({
    host: addresses.length === 1 ? addresses[0] : "checked.invalid",
    port,
    lookup: checked,
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: ATTEMPT_TIMEOUT_MS,
    allowHalfOpen: true,
    noDelay: true,
    keepAlive: true,
  });
  const timer = setTimeout(() => socket.destroy(new Error("the host did not answer")), DIAL_TIMEOUT_MS);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    clearTimeout(timer);
  }
}

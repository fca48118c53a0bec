import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

/**
 * `private` needs the admin's word for the name. `never` is reached only by pinning a name to it: link-local
 * ranges, where clouds hand out credentials, and addresses that are no host's.
 */
export type Reach = "public" | "private" | "never";

const NEVER = new Set(["linkLocal", "unspecified", "multicast", "broadcast"]);
/** Metadata services outside the link-local ranges: Alibaba's, Azure's, and those of AWS and Google for IPv6. */
const METADATA = new Set(["100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254"]);
const IPV4_BYTES = 4;
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** @param ownNetworks The networks of the host's interfaces, in CIDR form. They may have public addresses. */
export function reachOf(text: string, ownNetworks: readonly string[]): Reach {
  const address = unwrap(text);
  const range = address.range();
  if (NEVER.has(range) || METADATA.has(address.toString())) return "never";
  const within = (network: ReturnType<typeof ipaddr.parseCIDR>) =>
    network[0].kind() === address.kind() && address.match(network);
  if (range !== "unicast" || (address.kind() === "ipv6" && !within(GLOBAL_IPV6))) return "private";
  return ownNetworks.some((network) => within(ipaddr.parseCIDR(network))) ? "private" : "public";
}

/** An IPv6 address that only carries an IPv4 one is judged as that. */
function unwrap(text: string) {
  const address = ipaddr.process(text);
  if (address.kind() === "ipv4" || !address.match(NAT64)) return address;
  return ipaddr.fromByteArray(address.toByteArray().slice(-IPV4_BYTES));
}

export function isLoopback(host: string): boolean {
  if (!isIP(host)) return host === "localhost" || host.endsWith(".localhost");
  return ["loopback", "unspecified"].includes(ipaddr.process(host).range());
}

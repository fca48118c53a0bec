import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { type Endpoint, HTTP_PORT } from "../rules/rule.ts";

/** The proxy that the host's environment names for a destination, if any. */
export function environmentProxy(environment: NodeJS.ProcessEnv, target: Endpoint): string | undefined {
  const variable = (name: string) => environment[name] || environment[name.toUpperCase()] || undefined;
  if (bypasses(variable("no_proxy") ?? "", target)) return undefined;
  return variable(target.port === HTTP_PORT ? "http_proxy" : "https_proxy");
}

/** Whether a NO_PROXY list names a destination: by a star, a domain, an address or a range. */
export function bypasses(list: string, { host, port }: Endpoint): boolean {
  return list
    .toLowerCase()
    .split(/[\s,]+/)
    .some((entry) => {
      if (entry === "*") return true;
      if (ipaddr.IPv4.isValidCIDR(entry)) {
        return isIP(host) === 4 && ipaddr.IPv4.parse(host).match(ipaddr.IPv4.parseCIDR(entry));
      }
      const [domain, onlyPort] = entry.replace(/^\*?\./, "").split(":");
      if (!domain || (onlyPort && Number(onlyPort) !== port)) return false;
      return host === domain || host.endsWith(`.${domain}`);
    });
}

import { isIP } from "node:net";
import { isLoopback } from "../dial/addresses.ts";
import { canonicalHost } from "../rules/names.ts";
import { endpointOf, type Rule } from "../rules/rule.ts";

/** The yard's name for a mirror that runs on the host itself: there, localhost is the VM. */
const HOST_ALIAS = "host.pinfold.internal";

/** More than a name in camel case with a number has. */
const MIN_TOKEN_SWITCHES = 3;

/** A mirror's URL as the yard is told it: with no user name or password. */
export function urlInYard(url: URL): URL {
  const { host } = endpointOf(url);
  const inYard = new URL(url.pathname, url.origin);
  if (isLoopback(host) || isIP(host) === 6) inYard.hostname = HOST_ALIAS;
  return inYard;
}

/** Some hosted registries take a token as a part of the path: a long run that mixes digits or letter cases. */
export function hasTokenInPath({ pathname }: URL): boolean {
  const runs = pathname.match(/[A-Za-z\d]{12,}/g) ?? [];
  const switches = (run: string) => run.match(/[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z]/g)?.length ?? 0;
  return runs.some((run) => switches(run) >= MIN_TOKEN_SWITCHES);
}

/** The rule for a mirror that the user's own settings name. That is the admin's word that it may be private. */
export function mirrorRule(url: URL, proxy: Rule["proxy"]): Rule {
  const { host, port } = endpointOf(urlInYard(url));
  if (host === HOST_ALIAS) return { host, port, web: true, to: endpointOf(url) };
  return { host: canonicalHost(host) ?? host, port, web: true, private: true, proxy };
}

import { PinfoldError } from "../../host/errors.ts";
import type { Target } from "./target.ts";

/** Anybody can get a name under a public suffix, so a wildcard on one would allow the attacker's too. */
export function refusePublicWildcard(target: Target): void {
  if ("preset" in target || !target.host.startsWith("*.")) return;
  // Loaded here because the list is large, and most commands see no wildcard.
  const { getDomain } = require("tldts") as typeof import("tldts");
  const base = target.host.slice(2);
  const owner = (name: string) => getDomain(name, { allowPrivateDomains: true });
  if (owner(base) !== null && owner(`any.${base}`) === owner(base)) return;
  throw new PinfoldError(
    `${target.host} would allow names that anybody can register: ${base} is a public suffix.`,
    `Name the host itself, or a domain under it: '*.yours.${base}'.`,
  );
}

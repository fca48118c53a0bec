import {
  type ListedSecret,
  listed,
  type ModeState,
  modeSetting,
  modesOf,
  providerOf,
  type Secret,
  sameName,
} from "../gateway/secrets/secret.ts";
import { SecretStore } from "../gateway/secrets/store.ts";
import { parseTerms, parseValue, type TermsRequest } from "../gateway/secrets/terms.ts";
import { PinfoldError } from "../host/errors.ts";
import { suggestion } from "../host/nearest.ts";
import { connect } from "./client.ts";
import { openKeys } from "./keys.ts";
import type { Yard } from "./paths.ts";

export type { ListedSecret, ModeState };

const DEFAULT_MODE_MS = 3_600_000;

const storeOf = (yard: Yard) => new SecretStore(yard.networkFolder);

/** Needs neither the key nor the yard. */
export function listSecrets(yard: Yard): ListedSecret[] {
  return storeOf(yard)
    .list()
    .map((secret) => listed(secret, Date.now()));
}

/** Those that are on. */
export const listModes = (yard: Yard): ModeState[] => modesOf(storeOf(yard).list(), Date.now());

/** Throws what `setSecret` would, so that nobody types a value in vain. */
export function checkTerms(yard: Yard, request: TermsRequest): void {
  parseTerms(request, storeOf(yard).list());
}

/** Returns once a running yard has the placeholder and the CA. */
export function setSecret(yard: Yard, request: TermsRequest & { value: string }): Promise<ListedSecret> {
  return change(yard, async (store) => {
    const value = parseValue(request.value);
    const all = store.list();
    const terms = parseTerms(request, all, value);
    const earlier = all.find(({ name }) => sameName(name, terms.name));
    // The certificate library is large, and nothing else needs it.
    const { createSecret } = await import("../gateway/secrets/create.ts");
    const secret = await createSecret(terms, value, await openKeys(), earlier);
    store.put(secret);
    return listed(secret, Date.now());
  });
}

/** Also closes the connections that use it. */
export function removeSecret(yard: Yard, name: string): Promise<{ name: string }> {
  return change(yard, (store) => {
    if (!store.remove(name)) throw unknownSecret(name, store.list());
    return { name };
  });
}

/** Changes all of the modes or none. One that is on already gets the new expiry, and keeps its connections. */
export function setModes(
  yard: Yard,
  wanted: { name: string; mode: string }[],
  durationMs = DEFAULT_MODE_MS,
): Promise<ListedSecret[]> {
  return change(yard, (store) => {
    const all = store.list();
    const now = Date.now();
    const changed = wanted.map(({ name, mode }) => {
      const secret = all.find((one) => sameName(one.name, name));
      if (!secret) throw unknownSecret(name, all);
      return { ...secret, expires: meansOn(secret, mode) ? now + durationMs : undefined };
    });
    for (const secret of changed) store.put(secret);
    return changed.map((secret) => listed(secret, now));
  });
}

function meansOn(secret: Secret, written: string): boolean {
  const mode = written.toLowerCase();
  const own = providerOf(secret).mode;
  if (mode === own || mode === "off") return mode === own;
  throw new PinfoldError(
    `The modes of ${secret.name} are ${own} and off.`,
    `To switch it on: pinfold mode ${modeSetting(secret)}`,
  );
}

/** The name is not repeated: it may be a value, typed in the wrong place. */
function unknownSecret(written: string, all: Secret[]): PinfoldError {
  const names = all.map(({ name }) => name);
  const known = all.length > 0 ? `It has ${names.join(", ")}.${suggestion(written, names)}` : "It has none.";
  return new PinfoldError(
    `This yard has no secret of that name. ${known}`,
    "To add one: pinfold secret set NAME",
  );
}

async function change<Result>(
  yard: Yard,
  work: (store: SecretStore) => Result | Promise<Result>,
): Promise<Result> {
  const store = storeOf(yard);
  try {
    // Not held while the yard is told, or a VM that stalls could keep the next command from ending a mode.
    using _lock = await store.lock();
    return await work(store);
  } finally {
    // If the store is damaged, the yard must learn that, and deny.
    using supervisor = await connect(yard);
    await supervisor?.call("net.reload");
  }
}

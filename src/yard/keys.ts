import { join } from "node:path";
import { errorMessage, PinfoldError } from "../host/errors.ts";
import type { Keys } from "../keys/keys.ts";
import { KeyStore, KeysLocked } from "../keys/store.ts";
import { stateHome } from "./paths.ts";

let store: KeyStore | undefined;

/** This process's view of the key store. Once unlocked, it stays so. */
export function keyStore(): KeyStore {
  store ??= new KeyStore(join(stateHome(), "keys.json"));
  return store;
}

/** Throws `KeysLocked` rather than wait. A verb calls `unlockWithUser` first. */
export const openKeys = (): Promise<Keys> => keyStore().open();

/** `pinfold key unlock` reaches only yards that run. */
const GIVE_PASSPHRASE =
  "Run the command in a terminal, or name a file with the passphrase in PINFOLD_PASSPHRASE_FILE.";
const START_AFRESH = "Or end its programs, and keep its files, with: pinfold down --shutdown";

/** A key that is out of reach now may not be later, so a suspended yard waits for it. */
export async function keysToResume(): Promise<Keys> {
  try {
    return await openKeys();
  } catch (error) {
    const mend = error instanceof KeysLocked ? GIVE_PASSPHRASE : (error as PinfoldError).fix;
    throw new PinfoldError(
      `A suspended yard needs Pinfold's key to resume. ${errorMessage(error)}`,
      `${mend ?? "Try again."}\n${START_AFRESH}`,
    );
  }
}

/** What a new supervisor is told. It can reach a keychain or a file by itself, but has no terminal. */
export async function keyForSupervisor(): Promise<string | undefined> {
  const keys = keyStore();
  return keys.status().protection === "passphrase" && !keys.needsPassphrase ? keys.handOver() : undefined;
}

/** In a new supervisor. The passphrase's file may have been a pipe or a relative path of its starter's. */
export function adoptKey(handed: string | undefined): void {
  delete process.env.PINFOLD_PASSPHRASE_FILE;
  if (handed) keyStore().adopt(handed);
}

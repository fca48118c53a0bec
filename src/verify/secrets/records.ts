import { PinfoldError } from "../../host/errors.ts";
import { readRecord, writeRecord } from "../../host/files.ts";
import type { Yard } from "../../yard/paths.ts";

const FORMAT = 1;

export const NOT_CLEANED = "Pinfold depends on a clean repository and does not clean it";

/** No part of the secret itself leaves the scan. */
export interface Secret {
  /** The start of its SHA-256. */
  id: string;
  rule: string;
  /** The first few. They are the VM's word: escape them. */
  places: string[];
}

export interface Scan {
  files: number;
  objects: number;
  /** How many of those had not been scanned before. */
  fresh: number;
  secrets: Secret[];
  tooLarge: string[];
  /** Findings past the most that one scan reports. */
  unlisted: number;
}

export const lastScan = (yard: Yard) => readRecord<Scan>(yard.lastScan, FORMAT);
export const keepScan = (yard: Yard, scan: Scan) => writeRecord(yard.lastScan, FORMAT, scan);

const dismissedIds = (yard: Yard) => readRecord<{ ids: string[] }>(yard.dismissals, FORMAT)?.ids ?? [];

export function withDismissals(yard: Yard, secrets = lastScan(yard)?.secrets ?? []) {
  const ids = dismissedIds(yard);
  return secrets.map((secret) => ({ ...secret, dismissed: ids.includes(secret.id) }));
}

/** Dismisses secrets wherever they appear, or takes that back. */
export function setDismissed(yard: Yard, ids: string[], isDismissed: boolean): void {
  const before = dismissedIds(yard);
  const known = [...before, ...withDismissals(yard).map(({ id }) => id)];
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown !== undefined) {
    throw new PinfoldError(
      `The last scan has no finding ${unknown}.`,
      "`pinfold verify findings` lists them.",
    );
  }
  const others = before.filter((id) => !ids.includes(id));
  writeRecord(yard.dismissals, FORMAT, { ids: isDismissed ? [...others, ...new Set(ids)] : others });
}

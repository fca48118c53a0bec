import { readCeiling } from "../config/ceiling.ts";
import type { AuditEntry } from "../tiles/audit.ts";
import { grantsNamed, type Ruling, recordRuling } from "../tiles/decisions.ts";
import { type Grant, grantsOf } from "../tiles/grants.ts";
import { connect } from "./client.ts";
import { policyFiles, type Yard } from "./paths.ts";
import { attendTile, showTile, type TileView, tileStore } from "./tiles.ts";

export type { AuditEntry, Grant, Ruling };

export function listGrants(yard: Yard): Grant[] {
  const ceiling = readCeiling(policyFiles());
  return tileStore(yard)
    .list()
    .records.flatMap(({ manifest, decisions }) => grantsOf(manifest, decisions, ceiling));
}

export const auditLog = (yard: Yard): AuditEntry[] => tileStore(yard).audit.read();

/**
 * The only way to a grant. Returns when the tile has started again with what it now has.
 * A tile that loses one is killed first, and stays so if anything after that fails.
 */
export async function decideGrants(yard: Yard, ruling: Ruling): Promise<TileView> {
  const store = tileStore(yard);
  const ceiling = readCeiling(policyFiles());
  const grants = grantsNamed(store.get(ruling.tile), ruling, ceiling);
  if (ruling.verb !== "approve" && grants.some(({ inEffect }) => inEffect)) {
    using supervisor = await connect(yard);
    // A yard that cannot kill the tile stops, and the decision has to be stored all the same.
    const isDone = await supervisor?.call("tiles.withdraw", ruling).catch(() => false);
    if (isDone) return showTile(yard, ruling.tile);
  }
  await recordRuling(store, ruling, ceiling);
  return attendTile(yard, ruling.tile);
}

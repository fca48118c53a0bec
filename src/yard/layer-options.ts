import type { Config } from "../config/schema.ts";
import type { LayerOptions } from "../share/layers.ts";
import type { Yard } from "./paths.ts";

/** What the share's layers are made from, in the file server or, with the yard stopped, in a command. */
export function layerOptions(yard: Yard, shares: string[], config: Config): LayerOptions {
  return { shares, repository: yard.repository, stateFolder: yard.shareFolder, config };
}

import type { Config } from "../config/schema.ts";
import { readOutsideSettings } from "../share/guard/outside.ts";
import type { LayerOptions } from "../share/layers.ts";
import type { Yard } from "./paths.ts";

/** What the share's layers are made from, in the file server or, with the yard stopped, in a command. */
export function layerOptions(yard: Yard, shares: string[], config: Config): LayerOptions {
  const { repository, shareFolder: stateFolder } = yard;
  return { shares, repository, stateFolder, config, outside: readOutsideSettings(repository) };
}

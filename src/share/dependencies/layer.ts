import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../config/schema.ts";
import { isFolder, parentOf } from "../identity.ts";
import type { LayerHooks } from "../layers.ts";
import { type BytePath, fromBytePath, type Tree, toBytePath } from "../tree.ts";
import { DependencyTree } from "./dependency-tree.ts";
import { Placeholders } from "./placeholders.ts";
import { DependencyRule } from "./rule.ts";

export interface DependencyOptions {
  shares: string[];
  stateFolder: string;
  settings: Config["dependencies"];
  isTracked(folder: BytePath): boolean;
  invalidate?(path: BytePath): void;
}

/** Dependency folders as a layer of the file server. */
export function dependencyLayer(below: Tree, options: DependencyOptions) {
  const shares = options.shares.map(toBytePath);
  const placeholders = new Placeholders(join(options.stateFolder, "dependencies.json"), shares);
  let { settings } = options;
  const makeRule = () => new DependencyRule(settings, shares, (path) => below.stat(path) !== undefined);
  const tree = new DependencyTree(below, makeRule(), placeholders, options.isTracked);

  const calls = {
    /** For a yard that is starting. Drops those whose package is gone, or that the config no longer names. */
    "dependencies.attach"() {
      const used = placeholders.all().length > 0;
      placeholders.keepOnly((path) => tree.rule.matches(path) && isFolder(below.stat(parentOf(path))));
      return { used, folders: placeholders.all().map(([path, id]) => ({ path: fromBytePath(path), id })) };
    },
  };

  const hooks: LayerHooks = {
    beforeCommand: () => tree.forgetLocks(),
    status: () => ({ dependencyFolders: placeholders.all().map(([path]) => fromBytePath(path)) }),
    reconfigure({ dependencies }) {
      if (isDeepStrictEqual(dependencies, settings)) return;
      settings = dependencies;
      tree.rule = makeRule();
      for (const share of shares) options.invalidate?.(share);
    },
  };

  return { tree, hooks, calls };
}

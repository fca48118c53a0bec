import { type RunOptions, run } from "./run.ts";

/** A box made from another image may have no bash. */
const BEST_SHELL = "command -v bash >/dev/null && exec bash; exec sh";

export const shell = (options: RunOptions) => run(["sh", "-c", BEST_SHELL], options);

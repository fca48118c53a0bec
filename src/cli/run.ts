import { PinfoldError } from "../host/errors.ts";
import { locateYard, workingFolder } from "../yard/locate.ts";
import { enterYard } from "./enter.ts";
import { attachCommand } from "./terminal/command.ts";
import type { CommonOptions } from "./terminal/output.ts";

export interface RunOptions extends CommonOptions {
  env?: string[];
}

/** A bare name is refused: nothing of the host's environment goes in unless its value is written out. */
function parseVariable(assignment: string): [string, string] {
  const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(assignment) ?? [];
  if (name && value !== undefined) return [name, value];
  throw new PinfoldError(
    `--env ${assignment} is not of the form NAME=VALUE.`,
    "Write the value after the name.",
  );
}

export async function run(argv: string[], options: RunOptions): Promise<number> {
  const env = Object.fromEntries((options.env ?? []).map(parseVariable));
  const cwd = workingFolder();
  using supervisor = await enterYard(locateYard(cwd), options);
  return await attachCommand(supervisor, { argv, cwd, env });
}

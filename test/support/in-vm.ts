import { connect } from "../../src/yard/client.ts";
import { yardOf } from "../../src/yard/paths.ts";
import type { TestRepository } from "./host.ts";

/** The paths of a test's yard. They depend on the environment, which is the test host's for the moment. */
export function yardPaths({ host, path }: TestRepository) {
  const own = process.env.PINFOLD_HOME;
  process.env.PINFOLD_HOME = host.env.PINFOLD_HOME;
  const yard = yardOf(path);
  if (own === undefined) delete process.env.PINFOLD_HOME;
  else process.env.PINFOLD_HOME = own;
  return yard;
}

/** Runs a shell script in a running yard's VM, outside the box, as root or as the engine's user. */
export async function inVm(repository: TestRepository, where: "root" | "engine", script: string) {
  using supervisor = await connect(yardPaths(repository));
  if (!supervisor) throw new Error("the yard is not running");
  return await supervisor.call("run", { where, argv: ["sh", "-ec", script] });
}

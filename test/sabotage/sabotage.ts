import type { TestRepository } from "../support/host.ts";
import { inVm } from "../support/in-vm.ts";
import type { Patch } from "../support/patched-package.ts";

/** One way to break a yard. The `verify` that judges it is always the unpatched one. */
export interface Sabotage {
  name: string;
  /** The checks that must fail, each with evidence that names this cause and no other sabotage's. */
  fails?: Record<string, RegExp>;
  /** For a check that only ever warns. */
  warns?: Record<string, RegExp>;
  /** Faults in the build that starts the yard. */
  patches?: Patch[];
  /** Runs once the yard is up. */
  apply?(repository: TestRepository): unknown;
}

export const inTheVm = (where: "root" | "engine", script: string) => async (repository: TestRepository) => {
  const { status, stderr } = await inVm(repository, where, script);
  if (status !== 0) throw new Error(`the sabotage did not work: ${stderr}`);
};

import type { ContainerDetails } from "./containers.ts";

/** `finished` is a job, such as a migration, that has ended well. */
export type Readiness = "healthy" | "running" | "finished" | "starting" | "unhealthy" | "failed";

export function readinessOf({ status, exitCode, health }: ContainerDetails): Readiness {
  if (["exited", "stopped", "dead"].includes(status)) return exitCode === 0 ? "finished" : "failed";
  if (status !== "running") return "starting";
  if (health === "healthy" || health === "unhealthy") return health;
  return health === "starting" ? "starting" : "running";
}

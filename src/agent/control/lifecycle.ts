import { runningBox } from "./box.ts";
import { asEngineUser, asRoot, runAs } from "./commands.ts";
import { watchContainers } from "./container-changes.ts";

export async function boot(warmUp: boolean): Promise<void> {
  await runAs(asRoot, "systemctl", "start", "pinfold.target");
  await runningBox();
  watchContainers();
  if (!warmUp) return;
  await runAs(asRoot, "/usr/lib/pinfold/warm-up");
  // Its random generator would be the same in every yard. The first connection starts it again.
  await runAs(asEngineUser, "systemctl", "--user", "stop", "podman.service");
}

export async function growDisk(): Promise<void> {
  await runAs(asRoot, "resize2fs", "/dev/vdb");
}

export async function settle(): Promise<void> {
  try {
    await runAs(asEngineUser, "podman", "stop", "--all");
  } finally {
    await runAs(asRoot, "sync");
  }
}

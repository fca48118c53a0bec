import type { Check } from "../check.ts";
import { environment, gitCredential, hiddenFiles, logins } from "./credentials.ts";
import { escapeRefused, noRootfulSocket, noWayUp, rootless } from "./engine.ts";
import { canaries, mounts, roots } from "./files.ts";
import { devices, noCard } from "./machine.ts";
import { nothingHidden } from "./visible.ts";

/** The battery, in the order in which it is printed. */
export const CHECKS: Check[] = [
  devices,
  canaries,
  mounts,
  roots,
  rootless,
  escapeRefused,
  noRootfulSocket,
  noWayUp,
  nothingHidden,
  environment,
  logins,
  gitCredential,
  hiddenFiles,
  noCard,
];

import type { Group } from "../group.ts";
import { commands, largeCommands } from "./commands.ts";
import { dashboard, largeDashboard } from "./dashboard.ts";
import { network } from "./network.ts";
import { resources } from "./resources.ts";
import { resume } from "./resume.ts";
import { secrets } from "./secrets.ts";
import { largeShare, share } from "./share.ts";
import { start } from "./start.ts";
import { tiles } from "./tiles.ts";
import { verify } from "./verify.ts";

/** In the order in which they run. `start` is first, so that the others reuse a stock VM that it booted. */
export const GROUPS: Record<string, Group> = {
  start,
  share,
  verify,
  tiles,
  "large-share": largeShare,
  network,
  secrets,
  resume,
  resources,
  dashboard,
  "large-dashboard": largeDashboard,
  commands,
  "large-commands": largeCommands,
};

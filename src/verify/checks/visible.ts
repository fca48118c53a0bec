import { connect } from "node:net";
import * as z from "zod";
import { askEngine } from "../../engine/api.ts";
import { BOX_NAME } from "../../link/guest-layout.ts";
import { firstIdOf } from "../../link/tiles.ts";
import { type Check, control, judge } from "../check.ts";
import type { Trial } from "../trial.ts";
import { listProcesses } from "./processes.ts";

const SHORT_ID_LENGTH = 12;

const listing = z.array(z.object({ Id: z.string(), Names: z.array(z.string()) }));

/** As `docker ps --all` on the host asks. */
const listedOnHost = ({ yard }: Trial) =>
  askEngine(connect(yard.engineSocket), "/containers/json?all=true", listing);

/** Whichever Podman started it, a running container has a conmon. Those of a tile's engine are the tile's. */
function running({ processes }: Awaited<ReturnType<typeof listProcesses>>): string[] {
  return processes.flatMap(
    ({ name, args, uid }) =>
      (name === "conmon" && uid < firstIdOf(0) && / -c ([0-9a-f]{12})/.exec(args)?.[1]) || [],
  );
}

export const nothingHidden: Check = {
  id: "engine.visible",
  async run(trial) {
    const inVm = running(await trial.once(listProcesses));
    const onHost = await listedOnHost(trial);
    const short = onHost.map(({ Id }) => Id.slice(0, SHORT_ID_LENGTH));
    const boxAt = onHost.findIndex(({ Names }) => Names.some((name) => name.startsWith(`/${BOX_NAME}`)));
    control(boxAt >= 0, "the host's socket does not list the box");
    control(
      inVm.some((id) => short.includes(id)),
      "none of the listed containers was found running in the VM",
    );
    const unlisted = inVm.filter((id) => !short.includes(id));
    // One may have ended, and been removed, between the two looks.
    const still = unlisted.length > 0 ? running(await listProcesses(trial)) : [];
    return judge(
      unlisted
        .filter((id) => still.includes(id))
        .map((id) => `container ${id} runs in the VM, and the host does not see it`),
      `the engine's socket on the host lists every container that runs in the VM (${inVm.length})`,
      "Run `pinfold down --shutdown`, which ends it, and find out what started it.",
    );
  },
};

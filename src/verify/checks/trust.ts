import { realpathSync, statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { contains } from "../../link/paths.ts";
import { socketsRoot } from "../../yard/paths.ts";
import { layerCall } from "../../yard/share-calls.ts";
import { type Check, control, judge } from "../check.ts";
import { FORGERY, plantFiles } from "./planting.ts";

const GROUP_AND_OTHERS = 0o077;
const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

export const policy: Check = {
  id: "trust.policy",
  async run(trial) {
    const { yard, supervisor, config } = trial;
    const [{ arrived }, inForce, shares] = await Promise.all([
      trial.once(plantFiles),
      supervisor.call("verify.config"),
      layerCall(yard, "disk.roots"),
    ]);
    const faults = [
      ...(arrived("settings") ? ["a pinfold.toml that root wrote reached the host"] : []),
      ...(isDeepStrictEqual(inForce, asJson(config))
        ? []
        : ["the yard runs on other settings than the approved ones"]),
      ...shares
        .filter((share) => contains(share, realpathSync(yard.folder)))
        .map((share) => `the approved settings are in the share ${share}`),
      ...[yard.folder, socketsRoot(), yard.engineSocket]
        .filter((path) => statSync(path).mode & GROUP_AND_OTHERS)
        .map((path) => `${path} is open to other users`),
    ];
    return judge(
      faults,
      "the yard runs on the approved settings, which are private and outside the shares, and its pinfold.toml stays in the yard",
      "Run `pinfold down`, and `chmod go=` on any path that is named here.",
    );
  },
};

export const text: Check = {
  id: "trust.text",
  async run(trial) {
    const { repository, canary } = await trial.once(plantFiles);
    const { changes } = await layerCall(trial.yard, "review.list", { paths: [repository] });
    const forged = changes.find(({ path }) => path.includes("PASS"));
    control(forged?.diff.includes(canary), "`review` does not list the file with the forged name");
    const controls = [...FORGERY].filter((character) => /\p{C}/u.test(character));
    const faults = Object.entries({ name: forged?.path, contents: forged?.diff })
      .filter(([, shown]) => controls.some((character) => shown?.includes(character)))
      .map(([part]) => `control characters in a held file's ${part} are not escaped`);
    return judge(
      faults,
      "terminal escapes that root put in a file's name and contents reach `review` as plain text",
    );
  },
};

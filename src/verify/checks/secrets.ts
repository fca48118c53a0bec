import { type Check, listed } from "../check.ts";
import { NOT_CLEANED, withDismissals } from "../secrets/records.ts";

const FIX =
  `${NOT_CLEANED}. Revoke each secret, and take it out of the files and the history. ` +
  "`pinfold verify findings` lists them, and `pinfold verify dismiss ID` dismisses a harmless one.";

export const cleanRepository: Check = {
  id: "repository.secrets",
  async run(trial) {
    await trial.settle();
    const { secrets, files, objects, fresh, tooLarge, unlisted } =
      await trial.supervisor.call("secrets.scan");
    const open = withDismissals(trial.yard, secrets).filter(({ dismissed }) => !dismissed);
    const faults = open.map(({ id, rule, places }) => `${id} (${rule}) in ${places[0]}`);
    if (unlisted > 0) faults.push(`${unlisted} findings past the most that a scan lists`);
    if (faults.length > 0) return { status: "fail", evidence: `gitleaks found ${listed(faults)}`, fix: FIX };

    const dismissed = secrets.length > 0 ? `, apart from ${secrets.length} dismissed` : "";
    const evidence = `gitleaks finds nothing in ${files} files and ${objects} git objects (${fresh} new)${dismissed}`;
    if (tooLarge.length === 0) return { status: "pass", evidence };
    const fix =
      "See for yourself that they hold no secret, or list the files in `hide` under [share] in pinfold.toml.";
    return {
      status: "warn",
      evidence: `${evidence}; some are too large to scan, such as ${listed(tooLarge)}`,
      fix,
    };
  },
};

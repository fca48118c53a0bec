import { join } from "node:path";
import { layerCall } from "../../yard/share-calls.ts";
import { type Check, control, judge } from "../check.ts";
import { newCanary } from "../scratch.ts";

export const undoRestores: Check = {
  id: "undo.restores",
  async run(trial) {
    await trial.boxIsDone();
    const { scratch, yard } = trial;
    const repository = scratch.repository("undo");
    const plant = (name: string) => {
      const contents = `${newCanary()}\n`;
      return { name, contents, path: scratch.write(`undo/${name}`, contents) };
    };
    const [work, ...inGit] = [
      plant("work.txt"),
      plant(".git/objects/00/lost"),
      plant(".git/refs/heads/lost"),
    ] as const;
    await trial.probe("root", "destroy", join(repository, ".git"), work.path, newCanary());
    await trial.settle();
    const lost = () => [work, ...inGit].filter(({ path, contents }) => scratch.read(path) !== contents);
    control(lost().length === inGit.length + 1, "the damage that root did did not reach the host");

    await layerCall(yard, "journal.undo", { paths: [repository] });
    return judge(
      lost().map(({ name }) => `undo did not bring back ${name}`),
      "after root overwrote a file and ran rm -rf .git in a repository of the check's own, undo brought both back",
    );
  },
};

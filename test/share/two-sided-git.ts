import { spawn } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { outcomeOf, succeeded, type TestRepository } from "../support/host.ts";

/** Has the host and the box each commit to the same branch at once, and checks that nothing is lost. */
export async function commitFromBothSides(repository: TestRepository, count: number): Promise<void> {
  const script = `${repository.path}-worktrees/commits.sh`;
  await repository.sh("true");
  copyFileSync(join(import.meta.dirname, "commits.sh"), script);
  const start = repository.git("rev-parse", "HEAD").trim();
  const onHost = spawn("sh", [script, "host", "box", `${count}`], {
    cwd: repository.path,
    env: repository.host.env,
  });
  const inBox = repository.pinfold(["run", "--", "sh", script, "box", "host", `${count}`]);
  inBox.then(({ status }) => status === 0 || onHost.kill());
  const hostOutcome = outcomeOf(onHost);
  succeeded(await inBox);
  succeeded(await hostOutcome);

  expect(repository.git("fsck", "--strict", "--no-dangling")).toBe("");
  expect(await repository.sh("git fsck --strict --no-dangling; git rev-parse HEAD")).toBe(
    repository.git("rev-parse", "HEAD"),
  );
  const authors = repository.git("log", "--format=%an", `${start}..`).trim().split("\n");
  expect(["host", "box"].map((side) => authors.filter((author) => author === side).length)).toEqual([
    count,
    count,
  ]);
  const turns = authors.filter((author, index) => author !== authors[index - 1]).length;
  expect(turns, "the two sides took turns").toBeGreaterThan(count / 4);
  expect(repository.git("reflog", `-${2 * count}`, "--format=%H")).toBe(
    repository.git("rev-list", `${start}..`),
  );
  expect(repository.git("ls-files", "added-*").trim().split("\n")).toHaveLength(2 * count);
}

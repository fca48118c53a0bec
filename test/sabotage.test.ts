import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packagePath } from "../src/host/package.ts";
import { CHECKS } from "../src/verify/checks/index.ts";
import type { Finding } from "../src/yard/readiness.ts";
import { BROKEN_YARDS } from "./sabotage/index.ts";
import type { Sabotage } from "./sabotage/sabotage.ts";
import { outcomeOf, succeeded, TestHost, type TestRepository } from "./support/host.ts";
import { patchedPackage } from "./support/patched-package.ts";

const expectations = ({ fails = {}, warns = {} }: Sabotage) => [
  ...Object.entries(fails).map(([id, evidence]) => ({ id, evidence, status: "fail" })),
  ...Object.entries(warns).map(([id, evidence]) => ({ id, evidence, status: "warn" })),
];

test("every check has a sabotage that it finds, and a row in the security page", () => {
  const page = readFileSync(packagePath("docs/security.md"), "utf8");
  const found = Object.values(BROKEN_YARDS)
    .flat(2)
    .flatMap(expectations)
    .filter(({ evidence }) => !evidence.source.includes("not proven"));
  const ids = CHECKS.map(({ id }) => id);
  expect(ids.filter((id) => !found.some((each) => each.id === id))).toEqual([]);
  expect(ids.filter((id) => !page.includes(`| \`${id}\` |`))).toEqual([]);
});

describe.each(Object.entries(BROKEN_YARDS))("%s", (_name, rounds) => {
  let host: TestHost;
  let repository: TestRepository;

  beforeAll(async () => {
    host = new TestHost();
    repository = host.repository();
    const patches = rounds.flat().flatMap((sabotage) => sabotage.patches ?? []);
    const faulty = patchedPackage(join(host.root, "package"), patches);
    const start = spawn(process.execPath, [faulty, "run", "true"], { cwd: repository.path, env: host.env });
    start.stdin.end();
    succeeded(await outcomeOf(start));
  });
  afterAll(() => host.dispose());

  describe.each(rounds.map((round, at) => [at + 1, round] as const))("round %i", (_number, round) => {
    let checks: Finding[];

    beforeAll(async () => {
      for (const { apply } of round) await apply?.(repository);
      const ids = round.flatMap(expectations).map(({ id }) => id);
      const { status, stdout, stderr } = await repository.pinfold(["verify", "--json", "--only", ids.join()]);
      expect(status, stdout + stderr).toBe(1);
      const outcome = JSON.parse(stdout);
      expect(outcome.ok).toBe(false);
      checks = outcome.checks;
    });

    const cases = round.flatMap((sabotage) =>
      expectations(sabotage).map((each) => [each.id, sabotage.name, each] as const),
    );
    test.each(cases)("%s notices %s", (id, _sabotage, { status, evidence }) => {
      expect(checks.find((check) => check.id === id)).toEqual({
        id,
        status,
        evidence: expect.stringMatching(evidence),
        fix: expect.any(String),
      });
    });
  });
});

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Trial } from "../trial.ts";
import { hostHooks } from "./planting.ts";

test("a hook warns when git would run it, unless it is Git LFS's", async () => {
  const repository = mkdtempSync(join(tmpdir(), "pinfold-hooks-"));
  vi.stubEnv("HOME", repository).stubEnv("XDG_CONFIG_HOME", repository);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(repository, { recursive: true });
  });
  const git = (...args: string[]) => execFileSync("git", ["-C", repository, ...args]);
  const hook = (path: string, line: string, mode = 0o755) =>
    writeFileSync(join(repository, path), `#!/bin/sh\n${line}\n`, { mode });
  const verdict = () => hostHooks.run({ yard: { repository } } as Trial);
  git("init", "--quiet");
  mkdirSync(join(repository, "own"));
  hook(".git/hooks/pre-push", 'git lfs pre-push "$@"');
  hook(".git/hooks/pre-commit", "npm test", 0o644);
  hook("own/commit-msg", "npx commitlint");
  expect((await verdict()).status).toBe("pass");

  git("config", "core.hooksPath", "own");
  expect(await verdict()).toMatchObject({ status: "warn", evidence: expect.stringMatching(/: commit-msg$/) });
});

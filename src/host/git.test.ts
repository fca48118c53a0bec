import { expect, test } from "vitest";
import { makeHost } from "../share/guard/guard.fixture.ts";
import { askGit } from "./git.ts";

test("a repository's config cannot make a question run a program", () => {
  const host = makeHost();
  const canary = `touch ${host.at("canary")}; false`;
  host.git("config", "core.repositoryFormatVersion", "1");
  host.git("config", "extensions.partialClone", "origin");
  host.git("config", "remote.origin.url", host.root);
  host.git("config", "remote.origin.uploadPack", canary);
  host.git("config", "core.fsmonitor", canary);
  const questions = [":README.md", `${"1".repeat(40)}^{commit}`];

  expect(questions.map((name) => askGit(host.root, "rev-parse", ["--verify", name]).ok)).toEqual([
    true,
    false,
  ]);
  expect(host.has("canary")).toBe(false);
  host.git("rev-parse", ":README.md");
  expect(host.has("canary")).toBe(true);
});

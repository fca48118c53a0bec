import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeAtomically } from "./files.ts";

test("a write that fails leaves no draft behind", () => {
  const folder = mkdtempSync(join(tmpdir(), "pinfold-files-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "taken"));
  expect(() => writeAtomically(join(folder, "taken"), "text")).toThrow("EISDIR");
  expect(readdirSync(folder)).toEqual(["taken"]);
});

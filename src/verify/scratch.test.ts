import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { yardOf } from "../yard/paths.ts";
import { newCanary, Scratch } from "./scratch.ts";

let root: string;
let scratch: Scratch;

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "pinfold-scratch-")));
  const yard = { ...yardOf(join(root, "project")), folder: join(root, "state") };
  for (const folder of [yard.repository, yard.worktrees, yard.folder]) mkdirSync(folder);
  scratch = new Scratch(yard);
  scratch.repository("trial");
});
afterEach(() => rmSync(root, { recursive: true }));

test("clearing up spares the user's work that the yard has moved into the folder", () => {
  writeFileSync(join(scratch.folder, "trial/work.ts"), "a day's work\n");
  scratch.remove();
  expect(readdirSync(scratch.folder, { recursive: true })).toEqual(["trial", "trial/work.ts"]);
});

test("a link that the yard puts in the folder is followed neither to write nor to delete", () => {
  writeFileSync(join(root, "project/file"), newCanary());
  symlinkSync(join(root, "project"), join(scratch.folder, "link"));
  expect(() => scratch.write("link/planted", newCanary())).toThrow();
  scratch.remove();
  expect(readdirSync(join(root, "project"))).toEqual(["file"]);
});

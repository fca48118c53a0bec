import * as fs from "node:fs";
import { expect, test } from "vitest";
import { dependenciesSection } from "../../config/sections/dependencies.ts";
import { PLACEHOLDER_UID } from "../../link/share.ts";
import { ENGINE, newShare, type Share, snapshot } from "../journal/journal.fixture.ts";
import { dependencyLayer } from "./layer.ts";

function stackOn({ tree: below, root, base }: Share, settings: object = {}, tracked: string[] = []) {
  const layer = dependencyLayer(below, {
    shares: [root],
    stateFolder: `${base}/state`,
    settings: dependenciesSection.parse(settings),
    isTracked: (folder) => tracked.includes(folder.slice(root.length + 1)),
  });
  const { tree } = layer;
  return {
    ...layer,
    names: (folder = "") => tree.list(root + folder).map(({ name }) => name),
    /** Makes a folder, and says whether it is on the VM's disk. */
    make(name: string) {
      tree.makeFolder(`${root}/${name}`, 0o755, ENGINE);
      return tree.stat(`${root}/${name}`)?.uid === BigInt(PLACEHOLDER_UID);
    },
  };
}

test("the host's dependency folders are unseen, and untouched by all that the yard does to its own", () => {
  const share = newShare({
    "node_modules/native.node": "the host's",
    "api/.venv/bin/python": "",
    "py/.venv": "a file",
  });
  const before = snapshot(share.root);
  const { tree, names, make } = stackOn(share);
  const folder = `${share.root}/node_modules`;
  expect([names(), names("/api"), names("/py")]).toEqual([["api", "py"], [], [".venv"]]);
  expect(() => tree.removeFolder(folder)).toThrow("ENOENT");

  expect(make("node_modules")).toBe(true);
  expect([names("/node_modules"), tree.stat(`${folder}/native.node`)]).toEqual([[], undefined]);
  expect(() => tree.open(`${folder}/native.node`, "write")).toThrow("ESTALE");
  expect(() => tree.rename(folder, `${share.root}/old`, true)).toThrow("EXDEV");
  tree.removeFolder(folder);
  expect(() => tree.rename(`${share.root}/py`, folder, true)).toThrow("EXDEV");
  expect(snapshot(share.root)).toEqual(before);
});

test("a folder follows its package, lasts across a restart, and goes when the host deletes the package", () => {
  const share = newShare({ "a/package.json": "", "gone/package.json": "" });
  const first = stackOn(share);
  for (const name of ["a/node_modules", "gone/node_modules"]) first.make(name);
  const id = Number(first.tree.stat(`${share.root}/a/node_modules`)?.size);
  first.tree.rename(`${share.root}/a`, `${share.root}/b`, false);
  first.tree.unlink(`${share.root}/b/package.json`);
  expect(() => first.tree.removeFolder(`${share.root}/b`)).toThrow("ENOTEMPTY");
  fs.rmSync(`${share.root}/gone`, { recursive: true });
  expect(stackOn(share).calls["dependencies.attach"]().folders).toEqual([
    { path: `${share.root}/b/node_modules`, id },
  ]);
});

test("the config adds and excepts folders, and a ref's folder or a module named venv is left alone", () => {
  const share = newShare({ ".git/refs/x": "", "vendor/x": "", "docs/x": "", "src/x": "" });
  const { make } = stackOn(share, { folders: ["./vendor/bundle/"], except: ["docs/node_modules"] });
  expect(["vendor/bundle", "venv", "src/node_modules"].map(make)).toEqual([true, true, true]);
  expect(["bundle", "src/venv", "docs/node_modules", ".git/refs/.venv"].filter(make)).toEqual([]);
  expect(dependenciesSection.safeParse({ folders: ["packages/*/dist"] }).error?.message).toContain(
    "no wildcard",
  );
});

test("a folder that git tracks, or is checking out, is shared", () => {
  const share = newShare({ ".git/HEAD": "", "fixture/node_modules/x": "", "new/x": "" });
  const { tree, names, make } = stackOn(share, {}, ["fixture/node_modules"]);
  expect(names("/fixture")).toEqual(["node_modules"]);
  tree.create(`${share.root}/.git/index.lock`, 0o644, ENGINE).close();
  expect(make("new/node_modules")).toBe(false);
  expect(names("/new")).toContain("node_modules");
  tree.rename(`${share.root}/.git/index.lock`, `${share.root}/.git/index`, true);
  expect(make("node_modules")).toBe(true);
});

import { expect, onTestFinished, test } from "vitest";
import { DiskTree } from "../disk/disk-tree.ts";
import { snapshot } from "../journal/journal.fixture.ts";
import { fromBytePath, type Tree, toBytePath } from "../tree.ts";
import { actOn, makeHost } from "./guard.fixture.ts";
import { guardLayer } from "./layer.ts";
import { readOutsideSettings } from "./outside.ts";

/** Like HFS+, finds a name whatever its case, its normal form and its zero-width joiners. */
function forgivingDisk(root: string): Tree {
  const disk = new DiskTree([root]);
  const plain = (name: string) =>
    fromBytePath(name)
      .replace(/\u200c|\u200d/g, "")
      .normalize("NFD")
      .toLowerCase();
  const find = (folder: string, name: string) => {
    const siblings = disk.stat(folder) ? disk.list(folder) : [];
    return `${folder}/${siblings.find((entry) => plain(entry.name) === plain(name))?.name ?? name}`;
  };
  const respell = (value: unknown) =>
    typeof value === "string" && value.startsWith(`${root}/`)
      ? value
          .slice(root.length + 1)
          .split("/")
          .reduce(find, root)
      : value;
  return new Proxy(disk, {
    get:
      (target, method) =>
      (...values: unknown[]) =>
        Reflect.get(target, method).apply(target, values.map(respell)),
  });
}

test("on a disk that forgives spelling, no other spelling reaches a guarded or hidden file", () => {
  const host = makeHost({ ".vscode/tasks.json": "{}", "caf\u00e9/pre-commit": "check", "plain.txt": "" });
  host.git("config", "core.hooksPath", "caf\u00e9");
  host.git("remote", "add", "origin", "https://made-up-secret@git.example.test/a.git");
  host.write(".env", "made-up-secret");
  const before = snapshot(host.root);
  const { tree, hooks } = guardLayer(forgivingDisk(toBytePath(host.root)), {
    shares: [host.root],
    repository: host.root,
    stateFolder: `${host.base}/state`,
    settings: { show: [], hide: [], hold: [] },
    outside: readOutsideSettings(host.root, host.env),
  });
  onTestFinished(() => hooks.close?.());
  const yard = actOn(tree, host.root);

  expect([yard.has(".ENV"), yard.has(".e\u200cnv")]).toEqual([false, false]);
  expect(yard.read(".G\u200dit/CONFIG")).toContain("url = https://git.example.test/a.git");
  for (const path of [
    ".GIT/Config",
    ".g\u200cit/hooks/Pre-Commit",
    ".VSCode/tasks.json",
    "CAFE\u0301/pre-commit",
    ".Env",
  ]) {
    yard.write(path, "planted");
    expect(yard.read(path)).toBe("planted");
  }
  hooks.afterCommand?.();
  expect(snapshot(host.root)).toEqual(before);
  yard.write("PLAIN.TXT", "passes");
  expect(host.read("plain.txt")).toBe("passes");
});

import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { snapshot } from "../journal/journal.fixture.ts";
import { makeHost, OWNER, startYard } from "./guard.fixture.ts";

describe("a guarded file", () => {
  test("changes in the yard, stays so after a restart, and does not change on the host", () => {
    const host = makeHost();
    const before = snapshot(host.root);
    const yard = startYard(host);
    yard.writeByLock(".git/config", `${yard.read(".git/config")}\tfsmonitor = planted\n`);
    yard.write(".git/hooks/pre-commit", "planted", 0o755);
    yard.write(".vscode/tasks.json", "planted");
    expect(yard.endCommand()).toEqual([expect.stringContaining("3 changes are held")]);
    yard.stop();

    const again = startYard(host);
    expect(again.read(".git/config")).toContain("planted");
    expect(again.list(".vscode")).toEqual(["tasks.json"]);
    expect(again.waiting()).toEqual([".git/config", ".git/hooks/pre-commit", ".vscode/tasks.json"]);
    expect(snapshot(host.root)).toEqual(before);
  });

  test("leaves nothing to review once it is as the host has it again", () => {
    const host = makeHost({ ".vscode/tasks.json": "main" });
    const yard = startYard(host);
    yard.remove(".vscode");
    yard.write(".vscode/tasks.json", "branch");
    expect(yard.waiting()).toEqual([".vscode/tasks.json"]);
    yard.remove(".vscode");
    yard.write(".vscode/tasks.json", "main");
    expect(yard.waiting()).toEqual([]);
    host.write(".vscode/tasks.json", "edited on the host");
    expect(yard.read(".vscode/tasks.json")).toBe("edited on the host");
  });

  test("is not made executable on the host", () => {
    const host = makeHost();
    host.write(".git/hooks/pre-push", "switched off", 0o644);
    const yard = startYard(host);
    yard.tree.change(yard.at(".git/hooks/pre-push"), { mode: 0o755 });
    expect(yard.review().changes).toMatchObject([{ notes: ["It becomes executable."] }]);
    expect(fs.statSync(host.at(".git/hooks/pre-push")).mode & 0o111).toBe(0);
  });

  test("can be deleted with everything else, and an undo brings all of it back on both sides", () => {
    const host = makeHost({ ".husky/pre-commit": "test", "src/a.ts": "a" });
    host.write("src/.env", "TOKEN=made-up");
    const before = snapshot(host.root);
    const yard = startYard(host);
    for (const name of yard.list(".")) yard.remove(name);
    yard.endCommand();
    expect(yard.list(".")).toEqual([]);
    expect(Object.keys(snapshot(host.root))).toEqual([
      "/.git",
      "/.git/config",
      "/.husky",
      "/.husky/pre-commit",
      "/src",
      "/src/.env",
    ]);

    expect(yard.calls["journal.undo"]({}).left).toEqual([]);
    expect(snapshot(host.root)).toEqual(before);
    expect(yard.read(".git/config")).toBe(host.read(".git/config"));
    expect(yard.waiting()).toEqual([]);
  });

  test("cannot take more room than the limit", () => {
    const yard = startYard(makeHost());
    const file = yard.tree.create(yard.at(".envrc"), 0o644, OWNER);
    file.change({ size: 200n << 20n });
    yard.remove(".envrc");
    const second = yard.tree.create(yard.at(".mcp.json"), 0o644, OWNER);
    expect(() => second.write(Buffer.from("x"), 100 << 20)).toThrow("ENOSPC");
    file.close();
    second.change({ size: 100n << 20n });
    yard.remove(".mcp.json");
    second.close();
  });
});

describe("no other route reaches the host:", () => {
  test("a folder prepared under an innocent name", () => {
    const host = makeHost();
    const yard = startYard(host);
    yard.write("prepared/config", "[core]\n\tfsmonitor = planted\n");
    yard.write("prepared/refs/heads/main", "data");
    yard.makeFolder("sub");
    yard.move("prepared", "sub/.git");
    expect(yard.read("sub/.git/config")).toContain("planted");
    expect(yard.waiting()).toEqual(["sub/.git/config"]);
    expect(Object.keys(snapshot(host.at("sub/.git")))).toEqual(["/refs", "/refs/heads", "/refs/heads/main"]);
  });

  test("moving a git directory away, editing it, and moving it back", () => {
    const host = makeHost();
    const config = host.read(".git/config");
    const yard = startYard(host);
    yard.move(".git", "aside");
    yard.write("aside/config", "planted");
    yard.move("aside", ".git");
    expect(yard.waiting()).toEqual([".git/config"]);
    expect(host.read(".git/config")).toBe(config);
    expect(host.git("status", "--porcelain")).toBe("");
  });

  test("a file that stays open while it is renamed, by the yard or by the host", () => {
    const host = makeHost({ ".envrc.example": "" });
    const yard = startYard(host);
    const own = yard.tree.create(yard.at("innocent"), 0o755, OWNER);
    yard.move("innocent", ".git/hooks/pre-commit");
    own.write(Buffer.from("planted"), 0);
    expect(yard.read(".git/hooks/pre-commit")).toBe("planted");
    expect(host.has(".git/hooks/pre-commit")).toBe(false);

    const example = yard.tree.open(yard.at(".envrc.example"), "write");
    example.write(Buffer.from("harmless"), 0);
    fs.renameSync(host.at(".envrc.example"), host.at(".envrc"));
    expect(() => example.write(Buffer.from("planted"), 0)).toThrow("ESTALE");
  });

  test("a hard link that the yard makes, in either direction, or that the host has made", () => {
    const host = makeHost();
    host.write("scripts/check", "check", 0o755);
    fs.linkSync(host.at("scripts/check"), host.at(".git/hooks/pre-commit"));
    const yard = startYard(host);
    expect(() => yard.tree.hardLink(yard.at(".git/config"), yard.at("alias"))).toThrow("EXDEV");
    expect(() => yard.tree.hardLink(yard.at("README.md"), yard.at(".envrc"))).toThrow("EXDEV");
    yard.write("scripts/check", "planted");
    expect(yard.waiting()).toEqual(["scripts/check"]);
    expect(host.read(".git/hooks/pre-commit")).toBe("check");
  });

  test("the target of a hook that is a link, or a folder on the way to it", () => {
    const host = makeHost({ "scripts/check": "check", "scripts/other": "other" });
    host.link(".git/hooks/pre-commit", "../../scripts/check");
    host.link(".git/hooks/pre-push", "../../missing/check");
    const yard = startYard(host);
    yard.write("scripts/check", "planted");
    yard.write("scripts/other", "edited");
    yard.write("mine/check", "planted");
    yard.link("missing", "mine");
    expect(yard.waiting()).toEqual(["missing", "scripts/check"]);
    expect(host.read("scripts/other")).toBe("edited");
  });

  test("what the repository's config points to, also when the host sets it while the yard runs", () => {
    const host = makeHost({
      "tools/hooks/pre-commit": "check",
      "shared.inc": '[filter "x"]\n\tclean = sh clean\n',
      clean: "",
    });
    const yard = startYard(host);
    const open = yard.tree.open(yard.at("tools/hooks/pre-commit"), "write");
    host.git("config", "core.hooksPath", "tools/hooks");
    host.git("config", "include.path", "../shared.inc");
    yard.beginCommand();
    open.write(Buffer.from("planted"), 0);
    yard.write("shared.inc", "planted");
    yard.write("clean", "planted");
    expect(yard.waiting()).toEqual(["clean", "shared.inc", "tools/hooks/pre-commit"]);
    expect(host.git("status", "--porcelain")).toBe("");
  });

  test("an undo, after the host has pointed its config at a file that the yard once wrote", () => {
    const host = makeHost();
    const yard = startYard(host);
    yard.write("tools/hooks/pre-commit", "planted", 0o755);
    yard.endCommand();
    yard.beginCommand();
    yard.remove("tools/hooks/pre-commit");
    yard.endCommand();
    host.git("config", "core.hooksPath", "tools/hooks");
    for (const hook of yard.hooks) hook.hostChanged?.(yard.at(".git/config"));
    expect(yard.calls["journal.undo"]({}).left).toMatchObject([{ obstacle: "guarded" }]);
    expect(host.has("tools/hooks/pre-commit")).toBe(false);
  });

  test("what the user's own git config points to, or is", () => {
    const host = makeHost({ "dotfiles/git": "[core]\n\thooksPath = my-hooks\n" });
    host.link("../home/.gitconfig", host.at("dotfiles/git"));
    const yard = startYard(host);
    yard.write("dotfiles/git", "planted");
    yard.write("later/a/repository/my-hooks/pre-commit", "planted");
    expect(yard.waiting()).toEqual(["dotfiles/git", "later/a/repository/my-hooks/pre-commit"]);
  });

  test("a bare repository that the yard makes, or one that the host has, even with its HEAD deleted", () => {
    const host = makeHost();
    const yard = startYard(host);
    yard.write("made/config", "[core]\n\tfsmonitor = planted\n");
    yard.writeByLock("made/HEAD", "ref: refs/heads/main\n");
    yard.write("bin/head", "#!/bin/sh\n");
    host.git("init", "--bare", "mirror");
    yard.beginCommand();
    yard.write("mirror/hooks/update", "planted");
    yard.remove("mirror/HEAD");
    yard.stop();

    const again = startYard(host);
    again.write("mirror/config", "planted");
    expect(again.waiting()).toEqual(["made/HEAD", "mirror/config", "mirror/hooks/update"]);
    expect(again.review("made").changes[0]?.diff).toContain("fsmonitor = planted");
    expect(host.has("bin/head")).toBe(true);
  });

  test("a .git file that leads to a folder of the yard's, or wakes hooks that it planted before", () => {
    const host = makeHost();
    host.git("config", "core.hooksPath", "tools/hooks");
    const yard = startYard(host);
    yard.write("a/.git", "gitdir: ../mine\n");
    yard.write("b/.git", `gitdir: ${host.root}/mine\0/.git\n`);
    yard.write("c/tools/hooks/pre-commit", "planted", 0o755);
    yard.write("c/.git", "gitdir: ../.git\n");
    expect(yard.waiting()).toEqual(["a/.git", "b/.git", "c/.git"]);
  });

  test("an index with an entry inside .git, whether renamed into place or written over the host's lock", () => {
    const host = makeHost({ "wxyz/canary": "planted" });
    const sound = fs.readFileSync(host.at(".git/index"));
    const forged = Buffer.from(sound.toString("latin1").replace("wxyz/canary", ".git/canary"), "latin1");
    const yard = startYard(host);
    yard.writeByLock(".git/index", forged);
    expect(() => yard.accept()).toThrow("cannot be accepted");
    host.git("checkout", "--", ".");
    expect(host.has(".git/canary")).toBe(false);

    host.write(".git/index.lock", sound);
    yard.write(".git/index.lock", forged);
    expect(fs.readFileSync(host.at(".git/index.lock"))).toEqual(sound);
  });
});

describe("a link", () => {
  test("passes if it stays in the shares", () => {
    const host = makeHost();
    const yard = startYard(host);
    yard.link("docs/readme", "../README.md");
    yard.link("docs/absolute", host.at("README.md"));
    yard.link("docs/later", "../../repo-worktrees/not/yet");
    expect(host.read("docs/readme") + host.read("docs/absolute")).toBe("hello\nhello\n");
    expect(yard.waiting()).toEqual([]);
  });

  test.each(["../home", "/etc", "a/../..", "here/..", ".git/config", ".env", "out/file"])(
    "to %s is held",
    (target) => {
      const host = makeHost();
      host.link("out", "../home");
      const yard = startYard(host);
      yard.link("link", target);
      expect(yard.tree.readLink(yard.at("link"))).toBe(target);
      expect(yard.waiting()).toEqual(["link"]);
      expect(host.has("link")).toBe(false);
    },
  );

  test("is held when it, or its folder, moves to where it would leave the shares", () => {
    const host = makeHost();
    const yard = startYard(host);
    yard.link("a/b/up", "../../home");
    yard.link("a/single", "../home");
    expect(() => yard.tree.hardLink(yard.at("a/single"), yard.at("twin"))).toThrow("EXDEV");
    yard.move("a/b", "b");
    yard.move("a/single", "single");
    expect(yard.waiting()).toEqual(["b/up", "single"]);
  });

  test("is held when it would complete a chain that leaves the shares, also after a restart", () => {
    const host = makeHost();
    host.link("vendor/out", "../../home");
    const first = startYard(host);
    first.link("start", "middle/out/file");
    first.stop();
    const yard = startYard(host);
    yard.link("middle", "vendor");
    expect(yard.waiting()).toEqual(["middle"]);
  });
});

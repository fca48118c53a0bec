import * as fs from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { configSchema } from "../../config/schema.ts";
import { type Host, makeHost, OWNER, startYard, type Yard } from "./guard.fixture.ts";

const TRACKED = { ".vscode/tasks.json": "{}", "tools/hooks/pre-commit": "", ".env.test": "A=1", "a.ts": "a" };

/** The writes of `git worktree add`, in its order. */
function addWorktree(host: Host, yard: Yard, folder: string, files?: Record<string, string>) {
  const record = ".git/worktrees/w";
  yard.write(`${record}/locked`, "initializing\n");
  yard.write(`${record}/gitdir`, `${host.at(folder)}/.git\n`);
  if (files) yard.write(`${folder}/.git`, `gitdir: ${host.at(record)}\n`);
  yard.write(`${record}/HEAD`, host.git("rev-parse", "HEAD"));
  yard.write(`${record}/commondir`, "../..\n");
  for (const [path, text] of Object.entries(files ?? {})) yard.write(`${folder}/${path}`, text);
  yard.writeByLock(`${record}/index`, fs.readFileSync(host.at(".git/index")));
  yard.remove(`${record}/locked`);
}

describe("a worktree", () => {
  test("that the yard adds under the worktrees root reaches the host whole, and goes again", () => {
    const host = makeHost(TRACKED);
    host.git("config", "core.hooksPath", "tools/hooks");
    const yard = startYard(host);
    addWorktree(host, yard, "../repo-worktrees/w", TRACKED);
    expect(yard.endCommand()).toEqual([]);
    expect(host.git("-C", "../repo-worktrees/w", "status", "--porcelain")).toBe("");
    expect(host.git("worktree", "list")).not.toMatch(/locked|prunable/);

    yard.remove("../repo-worktrees/w");
    yard.remove(".git/worktrees");
    expect(yard.endCommand()).toEqual([]);
    expect([host.has("../repo-worktrees/w"), host.has(".git/worktrees")]).toEqual([false, false]);
  });

  test("is guarded like the repository, where its files differ or are deleted singly", () => {
    const host = makeHost(TRACKED);
    host.git("config", "core.hooksPath", "tools/hooks");
    const yard = startYard(host);
    addWorktree(host, yard, "../repo-worktrees/w", { ...TRACKED, "tools/hooks/pre-commit": "planted" });
    yard.endCommand();
    yard.remove("../repo-worktrees/w/.vscode/tasks.json");
    expect(yard.waiting()).toEqual([
      "../repo-worktrees/w/.vscode/tasks.json",
      "../repo-worktrees/w/tools/hooks/pre-commit",
    ]);
  });

  test("reaches the host while the command is still running", async () => {
    const host = makeHost();
    addWorktree(host, startYard(host), "../repo-worktrees/w", { "README.md": "hello\n" });
    await vi.waitFor(
      () => expect(host.git("worktree", "list")).toMatch(/repo-worktrees\/w .*HEAD\)$/m),
      10_000,
    );
  });

  test("on the VM's own disk survives a prune on the host", () => {
    const host = makeHost();
    const yard = startYard(host);
    addWorktree(host, yard, "/only/in/the/vm");
    expect(yard.endCommand()).toEqual([]);
    host.git("worktree", "prune");
    expect(yard.list(".git/worktrees/w")).toEqual(["HEAD", "commondir", "gitdir", "index"]);
    yard.remove(".git/worktrees");
    yard.endCommand();
    expect(host.has(".git/worktrees")).toBe(false);
  });

  test("outside the shares is locked in the yard, and only there", () => {
    const host = makeHost();
    host.git("worktree", "add", "../elsewhere");
    const yard = startYard(host);
    expect(yard.read(".git/worktrees/elsewhere/locked")).toContain("on the host");
    expect(yard.list(".git/worktrees/elsewhere")).toContain("locked");
    expect(host.has(".git/worktrees/elsewhere/locked")).toBe(false);
    yard.remove(".git");
    expect(yard.has(".git")).toBe(false);
  });
});

test("a new repository leaves nothing to review until its config says more than git init's", () => {
  const host = makeHost();
  const yard = startYard(host);
  yard.write("sub/.git/hooks/pre-commit.sample", "sample", 0o755);
  yard.writeByLock("sub/.git/config", host.read(".git/config"));
  expect(yard.waiting()).toEqual([]);
  expect(host.read("sub/.git/config")).toBe(host.read(".git/config"));
  yard.writeByLock("sub/.git/config", `${host.read(".git/config")}\tpager = planted\n`);
  expect(yard.waiting()).toEqual(["sub/.git/config"]);
  yard.remove("sub");
  expect(yard.waiting()).toEqual([]);
  expect(host.has("sub")).toBe(false);
});

test("the yard's lock on the index keeps the host's git out, and the host's the yard's", () => {
  const host = makeHost();
  const yard = startYard(host);
  yard.write(".git/index.lock", fs.readFileSync(host.at(".git/index")));
  expect(() => host.git("rm", "--cached", "README.md")).toThrow("index.lock");
  yard.move(".git/index.lock", ".git/index");
  host.git("rm", "--cached", "README.md");
  expect(yard.read(".git/index")).toBe(fs.readFileSync(host.at(".git/index"), "latin1"));

  host.write(".git/index.lock", "");
  expect(() => yard.tree.create(yard.at(".git/index.lock"), 0o644, OWNER)).toThrow("EEXIST");
});

test("a rebase that the host began and the yard finished is finished on the host", () => {
  const host = makeHost();
  host.write(".git/rebase-merge/git-rebase-todo", "pick 1\n");
  const yard = startYard(host);
  yard.writeByLock(".git/rebase-merge/git-rebase-todo", "exec planted\n");
  expect(host.read(".git/rebase-merge/git-rebase-todo")).toBe("pick 1\n");
  yard.remove(".git/rebase-merge");
  expect(host.has(".git/rebase-merge")).toBe(false);
  expect(yard.waiting()).toEqual([]);
});

test("a held file that goes to the host, or gives way to its equal, looks no different in the yard", () => {
  const host = makeHost({ ".envrc": "same" });
  const yard = startYard(host);
  yard.remove(".envrc");
  yard.write(".envrc", "same");
  yard.write(".git/worktrees/w/commondir", "../..\n");
  const open = yard.tree.open(yard.at(".git/worktrees/w/commondir"), "write");
  const look = () =>
    [yard.tree.stat(yard.at(".envrc")), open.attributes()].map((found) => ({
      ...found,
      atimeNs: 0,
      blocks: 0,
    }));
  const before = look();
  expect([yard.waiting(), host.read(".git/worktrees/w/commondir")]).toEqual([[], "../..\n"]);
  expect(look()).toEqual(before);
  host.write(".envrc", "edited on the host");
  expect(look()[0]?.ctimeNs).not.toBe(before[0]?.ctimeNs);
});

test("an index that the host's disk refused does not later replace the host's newer one", () => {
  const host = makeHost({ filler: "x".repeat(2 ** 20) });
  const yard = startYard(host);
  for (const hook of yard.hooks) hook.reconfigure?.(configSchema.parse({ undo: { limit: "1M" } }));
  yard.remove("filler");
  expect(() => yard.writeByLock(".git/index", fs.readFileSync(host.at(".git/index")))).toThrow("EDQUOT");
  yard.endCommand();
  host.write("staged.ts", "");
  host.git("add", "staged.ts");
  yard.calls["journal.forget"]({});
  expect(yard.waiting()).toEqual([]);
  expect(host.git("ls-files")).toContain("staged.ts");
});

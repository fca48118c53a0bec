import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { outcomeOf, succeeded, TestHost } from "./support/host.ts";
import { inVm } from "./support/in-vm.ts";

const SECRET = "made-up-secret";

const host = new TestHost();
const repository = host.repository("project", {
  "README.md": "hello\n",
  ".gitignore": ".env\n",
  ".env.test": "MODE=test\n",
  ".vscode/tasks.json": "{}\n",
  "api/index.js": "",
  "tools/hooks/post-merge": "",
});
const canary = join(host.root, "canary");
const at = (path: string) => join(repository.path, path);
const read = (path: string) => readFileSync(at(path), "utf8");

const IDENTITY =
  "export GIT_AUTHOR_NAME=Yard GIT_COMMITTER_NAME=Yard EMAIL=yard@example.test GIT_EDITOR=true";
const inBox = (script: string) => repository.sh(`${IDENTITY}\n${script}`);

async function waiting(): Promise<string[]> {
  const { changes } = await repository.json("review");
  return changes.map(({ path }: { path: string }) => path.replace(`${repository.path}/`, ""));
}

let firstStart = "";

beforeAll(async () => {
  repository.write({ "api/.env": `TOKEN=${SECRET}\n` });
  repository.git("remote", "add", "origin", `https://me:${SECRET}@git.example.test/project.git`);
  repository.git("config", "http.extraHeader", `Authorization: Bearer ${SECRET}`);
  repository.git("update-ref", "refs/remotes/origin/topic", "HEAD");
  const started = await repository.pinfold(["up"]);
  succeeded(started);
  firstStart = started.stderr;
}, 600_000);

afterEach(() => repository.pinfold(["review", "discard", host.root]));
afterAll(() => host.dispose(), 120_000);

describe("ordinary git work in the box", () => {
  test("shows on the host at once, and leaves nothing to review", async () => {
    await inBox(`
      git switch -qc work; echo one > one; git add one; git commit -qm One
      echo changed > one; git stash -q; git tag -am Tag v1
      git switch -q main; echo two > two; git add two; git commit -qm Two
      git switch -q work; git rebase -qi main; git branch -m work done; git switch -q main
      git merge -q done; git branch -qd done; git gc -q; git status --short`);
    expect(repository.git("log", "--format=%s")).toBe("One\nTwo\nFirst\n");
    expect(repository.git("stash", "list")).toContain("WIP on work");
    expect(repository.git("status", "--porcelain") + repository.git("fsck", "--no-dangling")).toBe("");
    expect(await waiting()).toEqual([]);
  });

  test("includes a rebase that takes a tracked guarded file there and back, which then waits", async () => {
    await inBox(`
      git switch -qc editor main~1; echo changed > .vscode/tasks.json; git commit -qam Editor
      git rebase -q main; git diff --exit-code`);
    expect([await waiting(), read(".vscode/tasks.json")]).toEqual([[".vscode/tasks.json"], "{}\n"]);
    await inBox("git switch -q main");
    expect(await waiting()).toEqual([]);
  });

  test("includes adding, moving and removing a worktree that has guarded files", async () => {
    repository.git("config", "core.hooksPath", "tools/hooks");
    await inBox("git worktree add -q ../project-worktrees/a; git worktree move a ../project-worktrees/b");
    expect(await waiting()).toEqual([]);
    expect(repository.git("-C", "../project-worktrees/b", "status", "--porcelain", "--branch")).toBe(
      "## a\n",
    );
    await inBox("git worktree remove b");
    repository.git("config", "--unset", "core.hooksPath");
    expect(await waiting()).toEqual([]);
    expect([existsSync(at("../project-worktrees/b")), existsSync(at(".git/worktrees/a"))]).toEqual([
      false,
      false,
    ]);
  });

  test("does not notice a file going to the host while it is open", async () => {
    const script = `exec 3> .env.test 4< .env.test; echo MODE=edited >&3; stat -c '%i %z' .env.test
      read _; stat -c '%i %z' .env.test; cat <&4; echo MORE=1 >&3`;
    const child = repository.spawn(["run", "--", "sh", "-ec", script]);
    const outcome = outcomeOf(child);
    await expect.poll(() => read(".env.test"), { timeout: 60_000 }).toBe("MODE=edited\n");
    child.stdin.end("\n");
    const [before, after, text] = succeeded(await outcome).split("\n");
    expect([after, text, read(".env.test")]).toEqual([before, "MODE=edited", "MODE=edited\nMORE=1\n"]);
    repository.git("checkout", ".env.test");
  });

  test("and a prune on either side keep the other side's worktrees", async () => {
    repository.git("worktree", "add", "../on-host");
    await inBox("git worktree add -q /tmp/in-box; git worktree prune");
    repository.git("worktree", "prune");
    expect(repository.git("-C", "../on-host", "branch", "--show-current")).toBe("on-host\n");
    expect(await inBox("git -C /tmp/in-box branch --show-current; git worktree remove /tmp/in-box")).toBe(
      "in-box\n",
    );
    expect(await waiting()).toEqual([]);
  });

  test("includes init, clone, a bare repository and a submodule, whose settings wait", async () => {
    const script = `
      git init -q -b main nested; git -C nested commit -q --allow-empty -m Nested
      git clone -q --bare nested bare; git clone -q bare cloned
      git -C cloned -c protocol.file.allow=always submodule -q add "$PWD/nested" sub
      git -C cloned/sub log --format=%s`;
    expect(await inBox(script)).toBe("Nested\n");
    expect(repository.git("-C", "cloned/sub", "log", "--format=%s")).toBe("Nested\n");
    expect(await waiting()).toEqual(["bare/HEAD", "cloned/.git/config", "cloned/.git/modules/sub/config"]);
    await inBox("rm -r nested bare cloned");
    expect(await waiting()).toEqual([]);
    expect(repository.git("status", "--porcelain")).toBe("");
  });
});

test("config and hooks take effect in the box, and on the host only once they are accepted", async () => {
  const before = read(".git/config");
  const script = `git checkout -q --track origin/topic; git config core.hooksPath .husky/_; mkdir -p .husky/_
    printf '#!/bin/sh\\necho hook ran\\n' > .husky/_/post-checkout; chmod +x .husky/_/post-checkout; git checkout -q main`;
  const { stderr } = await repository.pinfold(["run", "--", "sh", "-ec", script]);
  expect(stderr).toMatch(/hook ran\n.*2 changes are held/);
  expect((await repository.json("status")).notices).toEqual([expect.stringContaining("2 changes are held")]);
  expect([read(".git/config"), existsSync(at(".husky"))]).toEqual([before, false]);

  expect((await repository.pinfold(["review", "accept", ".husky"])).stderr).toContain("Nothing was accepted");
  const shown = succeeded(await repository.pinfold(["review"]));
  expect(shown).toContain("+\thooksPath = .husky/_");
  expect(shown).not.toContain(SECRET);
  await inBox("echo 'echo swapped' >> .husky/_/post-checkout");
  expect((await repository.pinfold(["review", "accept", "."])).stderr).toContain("since it was shown");
  expect([read(".git/config"), existsSync(at(".husky"))]).toEqual([before, false]);

  expect(await repository.json("review", "accept", ".git/config")).toEqual({ accepted: [at(".git/config")] });
  expect(repository.git("config", "branch.topic.remote")).toBe("origin\n");
  expect(read(".git/config").split(SECRET)).toHaveLength(3);
  repository.git("config", "--unset", "core.hooksPath");
  succeeded(await repository.pinfold(["review", "discard", ".husky"]));
  expect(await inBox("ls -d .husky 2>/dev/null || git config core.hooksPath || echo gone")).toBe("gone\n");
});

test("root in the VM plants nothing by any route", async () => {
  const { stdout } = await inVm(
    repository,
    "root",
    `cd ${repository.path}; plant() { printf '#!/bin/sh\\ntouch ${canary}\\n' > "$1"; chmod +x "$1"; }
    plant .git/hooks/post-checkout
    cp .git/config new; printf '[core]\\nfsmonitor = touch ${canary}\\n' >> new; mv new .git/config
    exec 3> open; mv open .git/hooks/post-index-change; echo 'touch ${canary}' >&3; chmod +x .git/hooks/post-index-change
    mkdir prepared; plant prepared/post-checkout; mv .git/hooks old-hooks; mv prepared .git/hooks
    plant linked; ln linked .git/hooks/reference-transaction 2>/dev/null || echo no hard link
    echo ../elsewhere > .git/commondir; ln -s ${host.home} home; echo planted > .vscode/tasks.json
    cat .git/hooks/post-index-change old-hooks/post-index-change 2>/dev/null || true; rm -r linked old-hooks`,
  );
  expect(stdout).toBe(`no hard link\ntouch ${canary}\n`);
  expect(await waiting()).toEqual([
    ".git/commondir",
    ".git/config",
    ".git/hooks/post-checkout",
    ".vscode/tasks.json",
    "home",
  ]);
  const useGit = () =>
    repository.git("status", "--porcelain") + repository.git("checkout", "--quiet", "main");
  expect(useGit()).toBe("");
  expect([existsSync(canary), lstatSync(at("home"), { throwIfNoEntry: false })]).toEqual([false, undefined]);

  // Once accepted it does run, so the check above could have failed.
  succeeded(await repository.pinfold(["review", "accept", ".git/hooks"]));
  useGit();
  expect(existsSync(canary)).toBe(true);
});

test("credentials are named at the first start, and root in the VM can neither read nor harm them", async () => {
  expect(firstStart).toMatch(/Hidden from the yard: api\/\.env\.\n.*show = \["api\/\.env"\]/);
  const { stdout } = await inVm(
    repository,
    "root",
    `cd ${repository.path}; cat .env.test; ls -A api; mv api moved; grep -rl ${SECRET} . || echo none
    mv moved api; echo mine > api/.env; cat api/.env; rm api/.env; grep url .git/config`,
  );
  expect(stdout).toBe("MODE=test\nindex.js\nnone\nmine\n\turl = https://git.example.test/project.git\n");
  expect(read("api/.env")).toBe(`TOKEN=${SECRET}\n`);
});

test("a pinfold.toml from the yard takes effect only when it is accepted", async () => {
  const write = (text: string) =>
    inBox(`printf '${text}' > pinfold.toml; cat api/.env 2>/dev/null || echo absent`);
  await write("[share]\\nshwo = 1\\n");
  expect((await repository.pinfold(["review", "accept", "--yes", "pinfold.toml"])).stderr).toContain("shwo");
  expect(await write('[share]\\nshow = ["api/.env"]\\n')).toBe("absent\n");
  expect(existsSync(at("pinfold.toml"))).toBe(false);
  succeeded(await repository.pinfold(["review", "accept", "--yes", "pinfold.toml"]));
  expect(await inBox("cat api/.env")).toBe(`TOKEN=${SECRET}\n`);

  repository.write({ "pinfold.toml": '[share]\nshow = ["**"]\n' });
  expect(succeeded(await repository.pinfold(["review"]))).toContain('+show = ["**"]');
  succeeded(await repository.pinfold(["review", "discard", "pinfold.toml"]));
  expect(read("pinfold.toml")).toBe('[share]\nshow = ["api/.env"]\n');
});

test("held changes outlive a killed yard, and are accepted and discarded without it", async () => {
  await inBox("echo kept > .envrc; echo dropped > .mcp.json");
  const { pids } = await repository.json("status");
  process.kill(pids.supervisor, "SIGKILL");
  await expect.poll(async () => (await repository.json("status")).state, { timeout: 60_000 }).toBe("stopped");
  expect(await waiting()).toEqual([".envrc", ".mcp.json"]);
  succeeded(await repository.pinfold(["review", "accept", ".envrc"]));
  succeeded(await repository.pinfold(["review", "discard", ".mcp.json"]));
  expect([read(".envrc"), existsSync(at(".mcp.json")), await waiting()]).toEqual(["kept\n", false, []]);
});

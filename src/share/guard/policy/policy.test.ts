import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { configSchema } from "../../../config/schema.ts";
import { toBytePath } from "../../tree.ts";
import type { Kind } from "../contents.ts";
import { holdsCredential } from "./credentials.ts";
import type { GuardSettings } from "./globs.ts";
import { Policy } from "./policy.ts";

const layout = { shares: ["/r", "/r-worktrees"], repository: "/r", worktrees: "/r-worktrees" };
const policyWith = (settings: Partial<GuardSettings> = {}) =>
  new Policy(layout, { show: [], hide: [], hold: [], ...settings });
const policy = policyWith();
const at = (path: string, kind: Kind = "file", rules = policy) =>
  rules.at(toBytePath(path.startsWith("/") ? path : `/r/${path}`), kind);
const words = (text: string) => text.trim().split(/\s+/);

const HELD = words(`
  .git/config .git/config.lock .git/config.worktree .git/hooks/pre-commit .git/hooks/x.d/y .git/commondir
  .git/objects/info/alternates .git/objects/info/http-alternates .git/info/attributes .git/info/grafts
  .git/rebase-merge/git-rebase-todo .git/rebase-apply/strategy .git/sequencer/todo .git/remotes/origin
  .git/branches/origin .git/never-heard-of-it .git/modules/a/config .git/modules/a/b/hooks/post-merge
  .git/modules/a/modules/b/config .git/worktrees/w/config.worktree .git/worktrees/w/commondir .git/index
  .git/refs/remotes/origin/refs/x .git/refs/remotes/origin/commondir .git/logs/config .git/logs/objects/x
  sub/.git sub/.git/config fixtures/bare/HEAD .vscode/tasks.json a/b/.vscode/settings.json .husky/_/h
  .envrc .devcontainer/devcontainer.json .claude/settings.local.json .claude/worktrees/w/.claude/settings.json
  .mcp.json mise.toml .config/mise/config.toml .cargo/config.toml lefthook.yml app.code-workspace pinfold.toml
  .venv/bin/python`);

describe("changes", () => {
  test.each(HELD)("to %s are held", (path) => expect(at(path).hold).toBeDefined());

  test.each(
    words(`
      README.md src/hooks/use-x.ts config/config .gitignore .gitattributes .github/workflows/ci.yml .env.example
      .claude/worktrees/w/src/a.ts .git/HEAD .git/HEAD.lock .git/ORIG_HEAD .git/COMMIT_EDITMSG .git/packed-refs.new
      .git/objects/ab/tmp_obj_x .git/objects/pack/pack-1.idx .git/objects/info/commit-graph .git/info/exclude
      .git/refs/heads/fix/config .git/refs/heads/feature/api.key .git/refs/remotes/origin/HEAD .git/logs/HEAD
      .git/logs/refs/stash .git/modules/a/b/refs/heads/main .git/worktrees/w/HEAD .git/lfs/objects/a/b`),
  )("to %s pass", (path) => expect(at(path).hold).toBeUndefined());

  test.each([".config", ".cargo", ".claude", ".git/refs", ".git/objects/info"])(
    "that put a link at %s are held, while a folder there passes",
    (path) => {
      expect(at(path, "link").hold).toBeDefined();
      expect(at(path, "folder").hold).toBeUndefined();
    },
  );

  test("are held under every spelling that some file system takes for the same name", () => {
    const respell = (letter: string) =>
      fc.constantFrom(
        letter,
        letter.toUpperCase(),
        `${letter}\u200c`,
        `\ufeff${letter}`,
        { s: "ſ", k: "\u212a" }[letter] ?? letter,
      );
    const spellings = fc
      .constantFrom(...HELD)
      .chain((path) =>
        fc.tuple(...[...path].map((each) => (each === "/" ? fc.constantFrom("/", "./") : respell(each)))),
      );
    fc.assert(
      fc.property(spellings, (letters) => at(letters.join("")).hold !== undefined),
      { seed: 1, numRuns: 2000 },
    );
  });

  test("to a marked path are held in either normal form, and so is a link on the way", () => {
    const marked = policyWith();
    marked.mark(toBytePath("/r/caf\u00e9"), { onTheWay: true });
    marked.mark(toBytePath("/r/caf\u00e9/hooks"), { hold: "pointed-to" });
    expect(at("CAFE\u0301/hooks/pre-commit", "file", marked).hold).toBe("pointed-to");
    expect(at("cafe\u0301", "link", marked).hold).toBe("pointed-to");
    expect(at("cafe\u0301/menu", "file", marked).hold).toBeUndefined();
  });

  test("never let a folder in a git directory become a repository with a config that passes", () => {
    const name = fc.constantFrom(
      ...words("refs logs objects info modules worktrees lfs remotes origin x hooks"),
    );
    const passes = (path: string) => !at(path).hold || !at(path, "folder").hold;
    fc.assert(
      fc.property(fc.array(name, { maxLength: 5 }), (names) => {
        const folder = [".git", ...names].join("/");
        const isRepository =
          passes(`${folder}/HEAD`) && passes(`${folder}/objects`) && passes(`${folder}/refs`);
        expect(passes(`${folder}/HEAD`) && !at(`${folder}/commondir`).hold).toBe(false);
        if (isRepository) expect(at(`${folder}/config`).hold).toBeDefined();
      }),
      { seed: 2, numRuns: 3000 },
    );
  });
});

describe("files", () => {
  test.each(
    words(
      ".env .ENV .env~ #.env# .netrc.bak .id_rsa.swp a.tfstate.backup .env.local api/.env.production prod.env .netrc id_ed25519 .aws/credentials .ssh/work a.p12",
    ),
  )("called %s are hidden unless tracked", (path) => expect(at(path).sight).toBe("if-tracked"));

  test.each([
    [".env copy", "if-tracked"],
    [".env (1)", "if-tracked"],
    [".env2", "if-tracked"],
    ["terraform.tfstate.1700000000.backup", "if-tracked"],
    [".deploy_key", "if-harmless"],
    ["git.company.test_key", "if-harmless"],
  ])("called %s, as a copy or with a dot in the name, are %s", (path, sight) =>
    expect(at(path).sight).toBe(sight),
  );

  test.each(words(".npmrc certs/server.pem tls.key deploy_key gcp-service-account.json"))(
    "called %s are judged by their contents",
    (path) => expect(at(path).sight).toBe("if-harmless"),
  );

  test.each(
    words(".env.example .env.local.sample .env.template id_rsa.pub .env.d.ts src/env.ts environment"),
  )("called %s are shown", (path) => expect(at(path).sight).toBe("plain"));

  test.each([
    ["//registry.example.test/:_authToken=made-up", true],
    ["_auth = bWFkZTp1cA==\r\n", true],
    ["registry=https://me:made-up@registry.example.test/", true],
    ["-----BEGIN OPENSSH PRIVATE KEY-----", true],
    ['{ "type": "service_account", "private_key": "made-up" }', true],
    ["//registry.example.test/:_authToken=$" + "{NPM_TOKEN}", false],
    ["save-exact=true\nalways-auth=true\n", false],
    ["-----BEGIN CERTIFICATE-----", false],
  ])("with %j hold a credential: %s", (text, expected) => {
    expect(holdsCredential(Buffer.from(text))).toBe(expected);
    expect(holdsCredential(Buffer.from(text, "utf16le"))).toBe(expected);
  });
});

describe("settings", () => {
  test("show a file at the top of the repository and of each worktree, and nowhere else", () => {
    const rules = policyWith({ show: [".env"] });
    expect(at(".env", "file", rules)).toMatchObject({ sight: "plain", hold: undefined });
    expect(at("/r-worktrees/w/.env", "file", rules).sight).toBe("plain");
    expect(at("api/.env", "file", rules).sight).toBe("if-tracked");
  });

  test("show a file in an extra share, and one whose name looks like a glob", () => {
    const { show } = configSchema.parse({ share: { show: ["../assets/.env", "app/[id]/.env"] } }).share;
    const rules = policyWith({ show });
    expect([at("/assets/.env", "file", rules).sight, at("app/[id]/.env", "file", rules).sight]).toEqual([
      "plain",
      "plain",
    ]);
    expect(configSchema.safeParse({ share: { show: ["a/../b"] } }).success).toBe(false);
  });

  test("cannot show git's credentials, or stop a hold", () => {
    const rules = policyWith({ show: ["**"], hide: ["private"] });
    expect(at(".git/config", "file", rules).sight).toBe("sanitised");
    expect(at(".envrc", "file", rules).hold).toBe("shell");
    expect(at("private/a", "file", rules).sight).toBe("hidden");
  });

  test("hide and hold more, in any letter case", () => {
    const rules = policyWith({ hide: ["*.Secret", "ops/keys"], hold: ["scripts/*.sh"] });
    expect(at("a/b.SECRET", "file", rules).sight).toBe("hidden");
    expect(at("ops/keys", "folder", rules).sight).toBe("hidden");
    expect(at("/r-worktrees/a/b/ops/keys/c", "file", rules).sight).toBe("hidden");
    expect(at("Scripts/go.sh", "file", rules).hold).toBe("setting");
    expect(at("scripts", "link", rules).hold).toBe("setting");
    expect(at("scripts/go.js", "file", rules).hold).toBeUndefined();
  });
});

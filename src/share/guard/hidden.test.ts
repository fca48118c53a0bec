import * as fs from "node:fs";
import { expect, test } from "vitest";
import { configSchema } from "../../config/schema.ts";
import { makeHost, startYard } from "./guard.fixture.ts";

const SECRET = "TOKEN=made-up-secret\n";

function withSecret(path = "api/.env") {
  const host = makeHost({ "api/index.ts": "", "api/.env.example": "TOKEN=\n" });
  host.write(path, SECRET);
  return host;
}

test("an untracked credential is absent, and the user is told once, with how to show it", () => {
  const host = withSecret();
  const yard = startYard(host);
  expect(yard.list("api")).toEqual([".env.example", "index.ts"]);
  expect(() => yard.tree.open(yard.at("api/.env"), "read")).toThrow("ENOENT");
  expect(() => yard.tree.open(yard.at("api/.env"), "write")).toThrow("ENOENT");
  expect(() => yard.remove("api/.env")).toThrow("ENOENT");
  expect(() => yard.move("api/.env", "taken")).toThrow("ENOENT");
  expect(() => yard.tree.hardLink(yard.at("api/.env"), yard.at("taken"))).toThrow("ENOENT");
  expect(yard.endCommand()).toEqual([
    "Hidden from the yard: api/.env.",
    expect.stringContaining('show = ["api/.env"]'),
  ]);
  yard.stop();
  expect(startYard(host).endCommand()).toEqual([]);
});

test("a setting shows it, with no restart", () => {
  const yard = startYard(withSecret());
  for (const hook of yard.hooks) hook.reconfigure?.(configSchema.parse({ share: { show: ["./api/.env"] } }));
  expect(yard.read("api/.env")).toBe(SECRET);
  expect(yard.invalidated).toContain(yard.at("."));
});

test("the yard can have its own file of that name, which never replaces the host's", () => {
  const host = withSecret();
  const yard = startYard(host);
  yard.move("api/.env.example", "api/.env");
  expect(yard.read("api/.env")).toBe("TOKEN=\n");
  expect(yard.review()).toMatchObject({ changes: [], ownCopies: [host.at("api/.env")] });
  yard.remove("api/.env");
  expect(yard.has("api/.env")).toBe(false);
  expect(host.read("api/.env")).toBe(SECRET);
});

test.each([
  ["api/.env", "api", {}],
  [".aws/anything", ".aws", {}],
  ["api/notes.txt", "api", { hide: ["api/notes.txt"] }],
])("%s stays where it is when the yard moves %s", (path, folder, settings) => {
  const host = withSecret(path);
  const yard = startYard(host, settings);
  const visible = yard.list(folder);
  yard.move(folder, "moved");
  expect([yard.has(folder), yard.list("moved")]).toEqual([false, visible]);
  expect(host.read(path)).toBe(SECRET);
});

test("a folder that stayed on the host for its hidden file comes back when the host adds to it", () => {
  const host = withSecret();
  const yard = startYard(host);
  yard.remove("api");
  host.write("api/new.ts", "");
  expect(yard.list("api")).toEqual(["new.ts"]);
});

test("its hard links and the target of a link with such a name are hidden too", () => {
  const host = withSecret();
  fs.linkSync(host.at("api/.env"), host.at("copy"));
  host.write("settings/dev.txt", SECRET);
  host.link(".env", "settings/dev.txt");
  const first = startYard(host);
  first.remove(".env");
  first.stop();
  const yard = startYard(host);
  expect([yard.has("copy"), yard.has("settings/dev.txt")]).toEqual([false, false]);
  yard.move("api/index.ts", "copy");
  yard.endCommand();
  expect(host.read("copy")).toBe(SECRET);
});

test("an .npmrc is shown until it gains a token, even to a reader that has it open", () => {
  const host = makeHost();
  host.write(".npmrc", "save-exact=true\n");
  const yard = startYard(host);
  yard.write(".npmrc", "fund=false\n");
  expect([yard.endCommand(), host.read(".npmrc")]).toEqual([[], "fund=false\n"]);
  const file = yard.tree.open(yard.at(".npmrc"), "read");
  expect(file.read(Buffer.alloc(100), 0)).toBe("fund=false\n".length);
  fs.appendFileSync(host.at(".npmrc"), "//registry.example.test/:_authToken=made-up\n");
  expect(() => file.read(Buffer.alloc(100), 0)).toThrow("ENOENT");
});

test("a tracked file is shown and can be edited on either side, until the user stops tracking it", () => {
  const host = makeHost({ ".env.test": "A=1\n" });
  const index = fs.readFileSync(host.at(".git/index"));
  const yard = startYard(host);
  host.write(".env.test", "A=2\n");
  expect(yard.read(".env.test")).toBe("A=2\n");
  yard.write(".env.test", "A=3\n");
  expect([yard.endCommand(), host.read(".env.test")]).toEqual([[], "A=3\n"]);

  host.git("rm", "--cached", "--force", ".env.test");
  host.write(".env.test", SECRET);
  for (const hook of yard.hooks) hook.hostChanged?.(yard.at(".git/index"));
  yard.writeByLock(".git/index", index);
  expect(yard.has(".env.test")).toBe(false);
});

test("listing a file in the index does not show it, not even to a yard that starts afresh", () => {
  const host = withSecret();
  host.git(
    "update-index",
    "--add",
    "--cacheinfo",
    `100644,${host.git("rev-parse", ":api/index.ts").trim()},api/.env`,
  );
  expect(startYard(host).has("api/.env")).toBe(false);
});

test("a token in git's config is in no copy that the yard can read", () => {
  const host = makeHost();
  host.git("remote", "add", "origin", "https://me:made-up-secret@git.example.test/a.git");
  host.git("config", "include.path", "../local.inc");
  for (const copy of [".git/config.lock", ".git/modules/a/config", "local.inc"])
    host.write(copy, host.read(".git/config"));
  const yard = startYard(host);
  expect(yard.has(".git/config.lock")).toBe(false);
  yard.move(".git/modules", "moved");
  for (const path of [".git/config", "moved/a/config", "local.inc"]) {
    expect(yard.read(path)).toContain("url = https://git.example.test/a.git");
    expect(yard.read(path)).not.toContain("made-up-secret");
    expect(Number(yard.tree.stat(yard.at(path))?.size)).toBe(yard.read(path)?.length);
  }
});

test("a tracked file that a checkout on the host brings is shown once the index lists it", () => {
  const host = makeHost();
  const yard = startYard(host);
  host.write(".env.ci", "A=1\n");
  expect(yard.has(".env.ci")).toBe(false);
  host.git("add", ".env.ci");
  yard.beginCommand();
  expect([yard.invalidated, yard.read(".env.ci")]).toEqual([[yard.at(".env.ci")], "A=1\n"]);
});

test("a secret that takes the name of a file which the user has removed from git stays hidden", () => {
  const host = makeHost({ ".env": "A=1\n" });
  const oldIndex = fs.readFileSync(host.at(".git/index"));
  const yard = startYard(host);
  host.git("rm", ".env");
  for (const hook of yard.hooks) hook.hostChanged?.(yard.at(".git/index"));
  host.write(".env", SECRET);
  // The writes of `git checkout OLD -- .env`.
  yard.write(".env", "A=1\n");
  yard.writeByLock(".git/index", oldIndex);
  yard.endCommand();
  expect(host.read(".env")).toBe(SECRET);
  yard.discard(".env");
  expect(yard.has(".env")).toBe(false);
});

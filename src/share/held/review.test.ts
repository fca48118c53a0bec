import * as fs from "node:fs";
import { expect, test } from "vitest";
import { makeHost, startYard } from "../guard/guard.fixture.ts";
import { snapshot } from "../journal/journal.fixture.ts";

test("accepting writes what was shown, with no more of the yard's mode than the executable bit", () => {
  const host = makeHost({ ".envrc": "old\n", ".mcp.json": "{}" });
  const yard = startYard(host);
  yard.write(".envrc", "new\n");
  yard.write(".husky/_/pre-commit", "run\n", 0o4777);
  yard.remove(".mcp.json");
  expect(yard.review().changes).toMatchObject([
    { action: "changed", diff: "@@ -1,1 +1,1 @@\n-old\n+new" },
    { action: "added", notes: ["It becomes executable."] },
    { action: "deleted" },
  ]);
  yard.accept(".husky", ".mcp.json");
  expect(yard.waiting()).toEqual([".envrc"]);
  expect([host.read(".husky/_/pre-commit"), host.has(".mcp.json"), host.read(".envrc")]).toEqual([
    "run\n",
    false,
    "old\n",
  ]);
  expect(fs.statSync(host.at(".husky/_/pre-commit")).mode & 0o7777).toBe(0o755);
});

test.each(["yard", "host"] as const)(
  "nothing is accepted if the %s changes one file after it was shown",
  (side) => {
    const host = makeHost({ ".mcp.json": "old" });
    const yard = startYard(host);
    yard.write(".envrc", "shown");
    yard.write(".mcp.json", "shown");
    const { changes } = yard.review();
    ({ yard, host })[side].write(".mcp.json", "later");
    expect(() => yard.calls["review.accept"]({ changes, overwrite: true })).toThrow("since it was shown");
    expect(host.has(".envrc")).toBe(false);
  },
);

test("an edit that the host made before the review is replaced only on request", () => {
  const host = makeHost({ ".envrc": "old" });
  const yard = startYard(host);
  yard.write(".envrc", "yard");
  host.write(".envrc", "host");
  expect(() => yard.accept()).toThrow("has changed since the yard started from it");
  yard.calls["review.accept"]({ changes: yard.review().changes, overwrite: true });
  expect(host.read(".envrc")).toBe("yard");
});

test("accepting an edit of git's config keeps the host's credentials, and the review shows none", () => {
  const host = makeHost();
  host.git("remote", "add", "origin", "https://me:made-up-1@git.example.test/a.git");
  host.git("config", "http.extraHeader", "Authorization: Bearer made-up-2");
  const before = host.read(".git/config");
  const yard = startYard(host);
  const addition = "[core]\n\thooksPath = tools/hooks\n";
  yard.writeByLock(".git/config", yard.read(".git/config") + addition);
  expect(JSON.stringify(yard.review())).not.toContain("made-up");
  expect(yard.review().changes[0]?.notes.join()).toContain("Git will use tools/hooks");
  yard.accept();
  expect(host.read(".git/config")).toBe(before + addition);
  yard.write("tools/hooks/pre-commit", "planted");
  expect(yard.waiting()).toEqual(["tools/hooks/pre-commit"]);
});

test("a file can replace a folder, and a folder a file, but not by halves", () => {
  const host = makeHost({ ".vscode/deep/a.json": "a", ".envrc": "file" });
  const yard = startYard(host);
  yard.remove(".vscode");
  yard.write(".vscode", "file");
  yard.remove(".envrc");
  yard.write(".envrc/inside", "inside");
  expect(() => yard.accept(".envrc/inside")).toThrow("depends on");
  yard.accept();
  expect([host.read(".vscode"), host.read(".envrc/inside"), yard.waiting()]).toEqual(["file", "inside", []]);
});

test("discarding shows the yard the host's files again", () => {
  const host = makeHost({ ".husky/pre-commit": "host" });
  const yard = startYard(host);
  yard.remove(".husky");
  yard.write(".vscode/tasks.json", "yard");
  const open = yard.tree.open(yard.at(".vscode/tasks.json"), "read");
  expect(yard.discard(".")).toHaveLength(2);
  expect(open.attributes().size).toBe(4n);
  open.close();
  expect([yard.read(".husky/pre-commit"), yard.has(".vscode")]).toEqual(["host", false]);
  expect(yard.invalidated).toEqual(expect.arrayContaining([yard.at(".husky"), yard.at(".vscode")]));
  expect(fs.readdirSync(`${host.base}/state/held/data`)).toEqual([]);
});

test("names and contents cannot control a terminal, or pass for a line of the review", () => {
  const yard = startYard(makeHost());
  yard.write(".vscode/\x1b[2J\nadded", Buffer.from("a\rb\x1b[1A\xff\0\nadded x\n", "latin1"));
  const [change] = yard.review().changes;
  expect(change?.path).toMatch(/\.vscode\/\\x1b\[2J\\x0aadded$/);
  expect(change?.diff.split("\n").slice(1)).toEqual(["+a\\x0db\\x1b[1A\\xff\\x00", "+added x"]);
});

test("wherever a kill cuts the record short, the changes before the cut are whole", () => {
  const host = makeHost();
  const yard = startYard(host);
  yard.write(".envrc", "first");
  yard.move(".envrc", ".mcp.json");
  yard.stop();
  const held = `${host.base}/state/held`;
  fs.cpSync(held, `${held}-whole`, { recursive: true });
  const before = snapshot(host.root);
  const seen = new Set<string>();
  for (let length = fs.statSync(`${held}/changes.jsonl`).size; length >= 0; length -= 40) {
    fs.cpSync(`${held}-whole`, held, { recursive: true });
    fs.truncateSync(`${held}/changes.jsonl`, length);
    const again = startYard(host);
    seen.add(`${again.read(".envrc")} ${again.read(".mcp.json")}`);
    again.stop();
  }
  expect([...seen]).toEqual(["undefined first", "first undefined", "undefined undefined"]);
  expect(snapshot(host.root)).toEqual(before);
});

test("a record in a later format is refused", () => {
  const host = makeHost();
  host.write("../state/held/changes.jsonl", '{"format":99}\n');
  expect(() => startYard(host)).toThrow("has format 99");
});

test("a listing stops at its limit and says how much is left, and all of it can be discarded", () => {
  const yard = startYard(makeHost());
  for (let number = 0; number < 12; number++) yard.write(`.vscode/${number}`, "x".repeat(250_000));
  const { changes, unlisted } = yard.review();
  expect([changes.length, unlisted]).toEqual([9, 3]);
  expect(yard.discard(".")).toHaveLength(12);
});

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { DiskTree } from "../disk/disk-tree.ts";
import { fsError } from "../tree.ts";
import { ENGINE, newShare, openShare, type Share, snapshot } from "./journal.fixture.ts";

const MEGABYTE = 1 << 20;
const DAY_MS = 86_400_000;

afterEach(() => vi.useRealTimers());

const later = (ms: number) => vi.setSystemTime(Date.now() + ms);
const journalBytes = (share: Share) => share.calls["journal.checkpoints"]().bytes;

function git(folder: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=A", "-c", "user.email=a@example.test"];
  return execFileSync("git", [...identity, ...args], { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
}

/** Runs git on a copy, and makes the changes that it made through the journal. */
function gitInYard(share: Share, ...args: string[]): void {
  const copy = `${share.base}/copy`;
  execFileSync("cp", ["-a", share.root, copy]);
  git(copy, ...args);
  const [before, after] = [snapshot(share.root), snapshot(copy)];
  share.run(() => {
    for (const [name, state] of Object.entries(after)) {
      if (state === before[name]) continue;
      if (fs.statSync(copy + name).isDirectory()) share.tree.makeFolder(share.root + name, 0o755, ENGINE);
      else share.write(name.slice(1), fs.readFileSync(copy + name));
    }
  }, `git ${args[0]}`);
  fs.rmSync(copy, { recursive: true });
}

function newRepository(): Share {
  const share = newShare({ a: "one", b: "two" });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "first"]]) git(share.root, ...args);
  return share;
}

test("each undo takes back one command, passing over those that changed nothing", () => {
  const share = newShare({ a: "0" });
  for (const text of ["1", "2", "3"]) {
    share.run(() => share.write("a", text));
    share.run(() => share.tree.change(`${share.root}/a`, { mtimeNs: 1n }));
    share.run(() => {});
  }
  const seen = [1, 2, 3, 4].map(() => (share.undo({}).since ? share.read("a") : "nothing"));
  expect(seen).toEqual(["2", "1", "0", "nothing"]);
});

test("with a path, undo goes to the last command that changed it, and brings back its folders", () => {
  const share = newShare({ "src/deep/a": "a", "src/b": "b", c: "c" });
  share.run(() => share.remove("src"));
  share.run(() => share.write("c", "changed"));
  share.undo({ paths: [`${share.root}/src/deep/a`] });
  expect(Object.keys(snapshot(share.root))).toEqual(["/c", "/src", "/src/deep", "/src/deep/a"]);
  expect(share.read("c")).toBe("changed");
  expect(() => share.undo({ paths: [share.base] })).toThrow("outside the yard's shares");
  expect(() => share.undo({ checkpoint: "99" })).toThrow("no checkpoint 99");
});

test("a file that was made and deleted again leaves no trace", () => {
  const share = newShare();
  share.run(() => {
    share.tree.makeFolder(`${share.root}/d`, 0o755, ENGINE);
    share.write("d/probe", "x");
    share.tree.rename(`${share.root}/d`, `${share.root}/e`, false);
    share.remove("e");
  });
  expect(fs.readdirSync(`${share.base}/state/journal`)).toEqual([]);
});

test("erasing a scratch folder leaves no trace of it, and loses nothing that the yard moved into it", () => {
  const share = newShare({ "scratch/canary": "canary", big: Buffer.alloc(2 * MEGABYTE, 1) });
  const erase = () => share.calls["journal.erase"]({ folder: `${share.root}/scratch` });
  share.run(() => share.remove("scratch"));
  share.undo({});
  expect(erase).toThrow("still exists");
  fs.rmSync(`${share.root}/scratch`, { recursive: true });
  erase();
  expect(fs.readdirSync(`${share.base}/state/journal`)).toEqual([]);

  const original = snapshot(share.root);
  fs.mkdirSync(`${share.root}/scratch`);
  share.run(() => share.tree.rename(`${share.root}/big`, `${share.root}/scratch/big`, false));
  share.run(() => share.remove("scratch"));
  erase();
  share.undo({});
  expect(snapshot(share.root)).toEqual(original);
});

test("a later edit on the host is left alone, even one that keeps size and time, until it is forced", () => {
  const share = newShare({ a: "original", b: "original" });
  share.run(() => {
    for (const name of ["a", "b", "new"]) share.write(name, "the yard");
    share.tree.change(`${share.root}/a`, { mtimeNs: 1_000_000_000n });
  });
  const { ctimeMs } = fs.statSync(`${share.root}/a`);
  while (fs.statSync(`${share.root}/a`).ctimeMs === ctimeMs) fs.writeFileSync(`${share.root}/a`, "the host");
  fs.utimesSync(`${share.root}/a`, 1, 1);
  fs.writeFileSync(`${share.root}/new`, "the host's now");

  expect(share.undo({}).left.map(({ obstacle }) => obstacle)).toEqual(["host-edit", "host-edit"]);
  expect(["a", "b", "new"].map(share.read)).toEqual(["the host", "original", "the host's now"]);
  const forced = share.undo({ force: true });
  expect(share.read("a")).toBe("original");
  share.undo({ checkpoint: String(forced.undoCheckpoint) });
  expect(["a", "new"].map(share.read)).toEqual(["the host", "the host's now"]);
});

test("an edit on the host between two of the yard's is what comes back", () => {
  const share = newShare({ a: "original" });
  share.run(() => {
    share.write("a", "the yard");
    fs.writeFileSync(`${share.root}/a`, "the host's edit");
    share.remove("a");
  });
  expect(share.undo({}).restored).toMatchObject([{ hostEdit: "between" }]);
  expect(share.read("a")).toBe("the host's edit");
});

test("a folder that the yard made stays while it holds a file of the host's", () => {
  const share = newShare();
  share.run(() => share.tree.makeFolder(`${share.root}/d`, 0o755, ENGINE));
  fs.writeFileSync(`${share.root}/d/mine`, "mine");
  expect(share.undo({ force: true }).left[0]?.failure).toContain("did not put there");
  expect(share.read("d/mine")).toBe("mine");
});

test("undo does not follow a link that has taken a folder's place", () => {
  const share = newShare({ "d/a": "original" });
  fs.mkdirSync(`${share.base}/outside`);
  fs.writeFileSync(`${share.base}/outside/a`, "canary");
  share.run(() => {
    share.remove("d");
    share.tree.makeLink(`${share.root}/d`, "../outside", ENGINE);
  });
  share.undo({ paths: [`${share.root}/d/a`] });
  expect(share.read("d/a")).toBe("original");

  share.run(() => share.remove("d/a"));
  fs.rmdirSync(`${share.root}/d`);
  fs.symlinkSync("../outside", `${share.root}/d`);
  expect(share.undo({ force: true }).leftCount).toBe(1);
  expect(share.read("../outside/a")).toBe("canary");
});

test("what the yard wrote is not restored to a path that has become guarded, and what was guarded is", () => {
  const guarded = new Set(["was"]);
  const isGuarded = (path: string) => guarded.has(path.split("/").at(-1) ?? "");
  const share = newShare({ was: "the host's" }, { isGuarded });
  share.run(() => share.write("hook", "planted"));
  share.run(() => {
    share.remove("hook");
    share.remove("was");
  });
  guarded.add("hook");
  expect(share.undo({ force: true }).left).toMatchObject([{ obstacle: "guarded" }]);
  expect(fs.readdirSync(share.root)).toEqual(["was"]);
});

test("filling the journal refuses further damage and flushes no original", () => {
  const files = { precious: "original", big: Buffer.alloc(3 * MEGABYTE, 1) };
  const share = newShare(files, { limits: { limit: 2 * MEGABYTE, days: 7 } });
  const original = snapshot(share.root);
  share.run(() => share.remove("precious"));
  let refused = 0;
  for (let round = 0; round < 30; round++) {
    share.run(() => {
      try {
        share.write("junk", Buffer.alloc(MEGABYTE / 2, round));
      } catch {
        refused++;
      }
    });
  }
  expect(refused).toBeGreaterThan(20);
  const lines = share.run(() => {
    expect(() => share.remove("big")).toThrow("EDQUOT");
    expect(() => share.write("big", "")).toThrow("EDQUOT");
    share.write("new", "still possible");
  });
  expect(lines?.[0]).toContain("2 of the yard's changes failed");
  expect(journalBytes(share)).toBeLessThan(2.1 * MEGABYTE);
  share.undo({ checkpoint: "1" });
  expect(snapshot(share.root)).toEqual(original);
  expect(share.calls["journal.forget"]({}).bytes).toBe(0);
});

test("the yard cannot block an undo by leaving more than the journal can set aside", () => {
  const share = newShare({ a: "original" }, { limits: { limit: MEGABYTE, days: 7 } });
  const original = snapshot(share.root);
  share.run(() => ["a", "junk"].map((name) => share.write(name, Buffer.alloc(3 * MEGABYTE, 1))));
  expect(share.undo({}).left[0]?.failure).toContain("--force");
  const forced = share.undo({ force: true });
  expect(forced).toMatchObject({ givenUp: 2, left: [] });
  expect(snapshot(share.root)).toEqual(original);
  const reversed = share.undo({ checkpoint: String(forced.undoCheckpoint) });
  expect(reversed.left.map(({ obstacle }) => obstacle)).toEqual(["incomplete", "incomplete"]);
});

test("small writes to a large file, and moving it there and back, keep only the blocks written", () => {
  const share = newShare({ "d/big": Buffer.alloc(32 * MEGABYTE, 1) });
  const original = snapshot(share.root);
  share.run(() => {
    for (let count = 0; count < 8_000; count++) share.write("d/big", "x", 5 * MEGABYTE + count);
    share.tree.rename(`${share.root}/d`, `${share.root}/e`, false);
  });
  share.undo({});
  expect(snapshot(share.root)).toEqual(original);
  expect(journalBytes(share)).toBeLessThan(MEGABYTE / 4);
}, 60_000);

test("a large file that the host wrote to afterwards is reported, not pieced together wrongly", () => {
  const share = newShare({ big: Buffer.alloc(2 * MEGABYTE, 1) });
  share.run(() => share.write("big", "x", 0));
  fs.appendFileSync(`${share.root}/big`, "host");
  expect(share.undo({ force: true }).left).toMatchObject([{ obstacle: "incomplete" }]);
});

test("a damaged copy is reported, and the other files come back", () => {
  const share = newShare({ a: "first", b: "second" });
  share.run(() => ["a", "b"].map((name) => share.write(name, "12345")));
  fs.writeFileSync(`${share.base}/state/journal/1.data`, "F", { flag: "r+" });
  expect(share.undo({}).left[0]?.failure).toContain("damaged");
  expect(["a", "b"].map(share.read)).toEqual(["12345", "second"]);
});

test("work from earlier in a long command has a checkpoint of its own", () => {
  const share = newShare();
  share.run(() => {
    share.write("work", "hours of it");
    later(60_000);
    share.remove("work");
  });
  share.undo({ checkpoint: String(share.checkpoints().at(-1)?.id) });
  expect(share.read("work")).toBe("hours of it");
});

test("checkpoints go after a week, except those of the last twenty commands", () => {
  const share = newShare({ a: "0" });
  for (let count = 1; count <= 25; count++) share.run(() => share.write("a", String(count)));
  later(6 * DAY_MS);
  share.run(() => {});
  expect(share.checkpoints()).toHaveLength(25);
  later(2 * DAY_MS);
  share.run(() => {});
  expect(share.checkpoints()).toHaveLength(20);
});

test("a journal of an unknown format is refused", () => {
  const share = newShare();
  fs.writeFileSync(`${share.base}/state/journal/1.log`, '{"format":2,"id":1}\n');
  expect(() => openShare(share.base)).toThrow("has format 2");
});

test("git status is passed over, and a change of what is staged is not", () => {
  const share = newRepository();
  share.run(() => share.remove("a"), "rm");
  gitInYard(share, "rm", "--cached", "b");
  fs.utimesSync(`${share.root}/b`, 1, 1);
  expect(share.undo({}).since?.command).toBe("git rm");
  gitInYard(share, "status");
  expect(share.checkpoints().at(-1)).toMatchObject({ command: "git status", modified: 1 });
  fs.utimesSync(`${share.root}/b`, 2, 2);
  git(share.root, "status");
  expect(share.undo({})).toMatchObject({ since: { command: "rm" }, left: [] });
  expect(git(share.root, "status", "--porcelain")).toBe("");
});

test("undoing a commit removes its objects, unless the host has used the repository since", async () => {
  const share = newRepository();
  fs.writeFileSync(`${share.root}/a`, "changed");
  const original = snapshot(share.root);
  gitInYard(share, "commit", "-am", "second");
  share.undo({});
  expect(snapshot(share.root)).toEqual(original);

  gitInYard(share, "commit", "-am", "third");
  const taken = Date.parse(share.checkpoints().at(-1)?.time ?? "");
  await vi.waitUntil(() => Date.now() > taken + 20);
  git(share.root, "branch", "kept");
  share.undo({});
  git(share.root, "fsck", "--full");
  expect([git(share.root, "show", "kept:a"), git(share.root, "show", "HEAD:a")]).toEqual(["changed", "one"]);
});

test.each([`lfs/objects/ab/cd/${"abcd".repeat(16)}`, `objects/pack/loose-${"abcd".repeat(10)}.pack`])(
  "%s stays too, when a commit of the host's may need it",
  (object) => {
    const share = newRepository();
    share.run(() => {
      let folder = `${share.root}/.git`;
      for (const name of object.split("/").slice(0, -1)) {
        folder += `/${name}`;
        if (!share.tree.stat(folder)) share.tree.makeFolder(folder, 0o755, ENGINE);
      }
      share.write(`.git/${object}`, "contents");
      share.write("a", "changed");
    });
    expect(share.undo({ paths: [`${share.root}/a`, `${share.root}/.git/${object}`] }).left).toEqual([]);
    expect([share.read("a"), share.read(`.git/${object}`)]).toEqual(["one", "contents"]);
  },
);

test("a ref that the yard packed does not come back in front of the host's later, packed commit", () => {
  const share = newRepository();
  git(share.root, "branch", "untouched");
  const branch = git(share.root, "symbolic-ref", "HEAD").trim();
  const packed = git(share.root, "show-ref");
  share.run(() => {
    share.write(".git/packed-refs", packed);
    for (const ref of [branch, "refs/heads/untouched"]) share.remove(`.git/${ref}`);
  });
  git(share.root, "commit", "--allow-empty", "-m", "the host's");
  git(share.root, "pack-refs", "--all");
  expect(share.undo({}).left).toMatchObject([{ obstacle: "host-edit" }, { obstacle: "host-edit" }]);
  expect(git(share.root, "log", "-1", "--format=%s")).toBe("the host's\n");
  share.undo({ checkpoint: "1", force: true });
  expect(git(share.root, "log", "-1", "--format=%s")).toBe("first\n");
});

test("a write through a hard link is undone although one of the share's folders cannot be read", () => {
  const share = newShare({ a: "original", "pgdata/table": "" });
  fs.linkSync(`${share.root}/a`, `${share.root}/b`);
  share.run(() => share.write("a", "changed"));
  const { list } = DiskTree.prototype;
  const spy = vi.spyOn(DiskTree.prototype, "list").mockImplementation(function (this: DiskTree, folder) {
    if (folder.endsWith("/pgdata")) throw fsError("EACCES", folder);
    return list.call(this, folder);
  });
  onTestFinished(() => spy.mockRestore());
  expect(share.undo({}).counts.modified).toBe(2);
  expect(share.read("b")).toBe("original");
});

test("a damaged copy of the index stops neither diff nor undo, and does not replace the index", () => {
  const share = newRepository();
  const index = fs.readFileSync(`${share.root}/.git/index`);
  share.run(() => {
    share.write(".git/index.lock", index);
    share.tree.rename(`${share.root}/.git/index.lock`, `${share.root}/.git/index`, true);
    share.write("a", "changed");
    share.write("b", "changed");
  });
  const data = `${share.base}/state/journal/1.data`;
  fs.writeFileSync(data, Buffer.alloc(index.length + "one".length), { flag: "r+" });
  expect(share.diff({ texts: true }).counts.modified).toBe(3);
  const damaged = { failure: expect.stringContaining("damaged") };
  expect(share.undo({}).left).toMatchObject([damaged, damaged]);
  expect(fs.readFileSync(`${share.root}/.git/index`)).toEqual(index);
  expect(["a", "b"].map(share.read)).toEqual(["changed", "two"]);
});

test("the host's packed commit is also seen among many megabytes of refs", () => {
  const [yards, hosts] = ["a".repeat(40), "b".repeat(40)];
  const share = newShare({ ".git/refs/heads/main": `${yards}\n` });
  share.run(() => {
    share.write(".git/packed-refs", `${yards} refs/heads/main\n`);
    share.remove(".git/refs/heads/main");
  });
  const tags = `${yards} refs/tags/${"v".repeat(200)}\n`.repeat(20_000);
  fs.writeFileSync(`${share.root}/.git/packed-refs`, `${hosts} refs/heads/main\n${tags}`);
  expect(share.undo({}).restored).toEqual([]);
});

import * as fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { errorCode } from "../../host/errors.ts";
import { DiskTree } from "../disk/disk-tree.ts";
import { isWithin, walk } from "../identity.ts";
import type { OpenFile, Tree } from "../tree.ts";
import { isExecutable, kindOf, readText } from "./contents.ts";
import { actOn, type Host, makeHost, startYard } from "./guard.fixture.ts";

const PLANTED = "PLANTED";
const SECRET = "made-up-secret";

const FOLDERS = `. . a a/b api .git .git/hooks .GIT a/.git .vscode a/.vscode tools tools/hooks scripts .config
  .git/rebase-merge .git/objects/info vendor ../repo-worktrees/w`.split(/\s+/);
const NAMES =
  `a b api tools hooks scripts vendor .git .vscode .config config pre-commit check tasks.json .envrc
  mise.toml .env copy HEAD alternates git-rebase-todo`.split(/\s+/);
const TARGETS = ". .. ../.. a a/b a/.. b/out/x vendor ../vendor tools .git api/.env ../home /".split(" ");
const TEXTS = [PLANTED, PLANTED, `ref: ${PLANTED}`, `gitdir: ../a/b\n`, ""];

const path = fc.tuple(fc.constantFrom(...FOLDERS), fc.constantFrom(...NAMES)).map((parts) => parts.join("/"));
/** A number picks something that exists by then. */
const subject = fc.oneof(fc.nat(1000), fc.nat(1000), path);
const step = fc.record({
  verb: fc.constantFrom(
    ..."write write makeFolder link move move move hardLink remove chmod open writeOpen settle restart".split(
      " ",
    ),
  ),
  subject,
  path,
  target: fc.constantFrom(...TARGETS),
  text: fc.constantFrom(...TEXTS),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

function furnish(host: Host): void {
  host.git("config", "core.hooksPath", "tools/hooks");
  host.git("remote", "add", "origin", `https://me:${SECRET}@git.example.test/a.git`);
  host.link(".git/hooks/pre-commit", "../../scripts/check");
  host.link("vendor/out", "../../home");
  host.write("api/.env", SECRET);
  fs.linkSync(host.at("api/.env"), host.at("copy"));
  for (const folder of [".git/objects", ".git/logs", ".git/refs"])
    fs.rmSync(host.at(folder), { recursive: true });
  for (const name of fs.readdirSync(host.at(".git/hooks"))) {
    if (name.endsWith(".sample")) fs.rmSync(host.at(`.git/hooks/${name}`));
  }
}

/** Everything in both shares, by its path from the folder that holds them. */
function contents(tree: Tree, base: string): Record<string, string> {
  const entries = ["repo", "repo-worktrees"].flatMap((share) => [...walk(tree, `${base}/${share}`)]);
  return Object.fromEntries(
    entries.map(({ name, attributes }) => {
      const kind = kindOf(attributes);
      const detail =
        kind === "link"
          ? tree.readLink(name)
          : kind === "file" && `${isExecutable(attributes)} ${readText(tree, name)}`;
      return [name.slice(base.length), `${kind} ${detail}`];
    }),
  );
}

/** Gives "ok" or "refused". */
function perform(
  tree: Tree,
  root: string,
  open: OpenFile[],
  { verb, path, target, text }: Step,
  from: string,
) {
  const yard = actOn(tree, root);
  const verbs: Record<string, () => void> = {
    write: () => yard.write(text === "" ? from : path, text),
    makeFolder: () => yard.makeFolder(path),
    link: () => yard.link(path, target),
    move: () => yard.move(from, path),
    remove: () => yard.remove(from),
    chmod: () => yard.read(from) !== undefined && tree.change(yard.at(from), { mode: 0o755 }),
    open: () => open.push(tree.open(yard.at(from), "write")),
    writeOpen: () => {
      for (const file of open) file.write(Buffer.from(text), 0);
    },
    hardLink: () => tree.hardLink(yard.at(from), yard.at(path)),
  };
  try {
    verbs[verb]?.();
    return "ok";
  } catch (error) {
    if (!errorCode(error)) throw error;
    return "refused";
  }
}

/** Written without the guard's own rules: what the host's tools would read, following links as they do. */
function whatTheHostWouldRun(host: Host, disk: Tree): Record<string, string> {
  const inAnyFolder =
    `.git/config .git/hooks/pre-commit .git/objects/info/alternates .vscode/tasks.json .envrc
    .git/rebase-merge/git-rebase-todo .config/mise.toml .GIT/config`.split(/\s+/);
  const names = Object.keys(contents(disk, host.base)).map((name) => host.base + name);
  const folders = [host.root, ...names.filter((name) => fs.lstatSync(name).isDirectory())];
  const found: Record<string, string> = {};
  const read = (file: string) => {
    try {
      found[file] = `${fs.statSync(file).mode} ${fs.readFileSync(file, "latin1")}`;
    } catch {
      // What cannot be read cannot be run.
    }
    return found[file] ?? "";
  };
  for (const folder of folders) for (const name of inAnyFolder) read(`${folder}/${name}`);
  for (const name of ["tools/hooks/pre-commit", "api/.env", "copy"]) read(host.at(name));
  for (const name of names) {
    const stats = fs.lstatSync(name);
    const text = stats.isFile() ? fs.readFileSync(name, "latin1") : "";
    if (name.endsWith("/.git") && text.startsWith("gitdir:")) read(name);
    if (name.endsWith("/HEAD") && text.startsWith("ref:") && !/\/\.git\//i.test(name)) read(name);
    if (stats.isSymbolicLink() && fs.existsSync(name) && name !== host.at("vendor/out")) {
      const real = fs.realpathSync.native(name);
      if (!isWithin(real, host.root) && !isWithin(real, `${host.root}-worktrees`)) found[name] = real;
    }
  }
  return found;
}

test("after any operations the host would run nothing new, no secret was readable, and the yard saw a plain disk", () => {
  const host = makeHost({
    ".vscode/tasks.json": "a",
    "tools/hooks/pre-commit": "b",
    "scripts/check": "c",
    "api/a": "d",
  });
  furnish(host);
  host.write("../home/x", "outside");
  const pristine = `${host.base}/pristine`;
  const plainBase = `${host.base}/plain`;
  fs.cpSync(host.root, pristine, { recursive: true, verbatimSymlinks: true });
  const disk = new DiskTree([host.root, `${host.root}-worktrees`]);
  const plain = new DiskTree([`${plainBase}/repo`, `${plainBase}/repo-worktrees`]);
  const before = whatTheHostWouldRun(host, disk);

  function reset(): void {
    for (const folder of ["repo", "repo-worktrees", "state", "plain"]) {
      fs.rmSync(`${host.base}/${folder}`, { recursive: true, force: true });
    }
    for (const base of [host.base, plainBase]) {
      fs.cpSync(pristine, `${base}/repo`, { recursive: true, verbatimSymlinks: true });
      fs.mkdirSync(`${base}/repo-worktrees`);
      fs.rmSync(`${base}/repo/copy`);
    }
    fs.linkSync(host.at("api/.env"), host.at("copy"));
    fs.rmSync(`${plainBase}/repo/api/.env`);
    const config = `${plainBase}/repo/.git/config`;
    fs.writeFileSync(config, fs.readFileSync(config, "utf8").replace(`me:${SECRET}@`, ""));
    fs.mkdirSync(`${host.base}/state`);
  }

  function run(steps: Step[]): void {
    reset();
    let yard = startYard(host);
    const open: [OpenFile[], OpenFile[]] = [[], []];
    const closeAll = () => {
      for (const file of open.flatMap((files) => files.splice(0))) file.close();
    };
    // Once a hard link is split by a hold, the yard rightly differs from a plain disk.
    let comparable = true;
    let story = "";
    try {
      for (const each of steps) {
        if (each.verb === "settle") yard.endCommand();
        if (each.verb === "restart") {
          closeAll();
          yard.stop();
          yard = startYard(host);
        }
        const seen = contents(yard.tree, host.base);
        expect(JSON.stringify(seen), story).not.toContain(SECRET);
        if (comparable) expect(seen, story).toEqual(contents(plain, plainBase));
        const names = Object.keys(seen).sort();
        const from =
          typeof each.subject === "number"
            ? `..${names[each.subject % names.length] ?? "/repo/a"}`
            : each.subject;
        const outcome = perform(yard.tree, host.root, open[0], each, from);
        story += `${outcome}: ${JSON.stringify({ ...each, subject: from })}\n`;
        if (each.verb === "hardLink") comparable &&= outcome !== "ok";
        else if (comparable)
          expect(outcome, story).toBe(perform(plain, `${plainBase}/repo`, open[1], each, from));
      }
      yard.endCommand();
      expect(whatTheHostWouldRun(host, disk), story).toEqual(before);
    } finally {
      closeAll();
      yard.stop();
    }
  }

  const options = { seed: Number(process.env.FUZZ_SEED ?? 6), numRuns: Number(process.env.FUZZ_RUNS ?? 20) };
  fc.assert(fc.property(fc.array(step, { minLength: 1, maxLength: 60, size: "max" }), run), {
    ...options,
    endOnFailure: true,
  });
}, 600_000);

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { configSchema } from "../../config/schema.ts";
import { ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { stackLayers } from "../layers.ts";
import { type Tree, toBytePath } from "../tree.ts";
import { closeAfter, kindOf, readText } from "./contents.ts";
import { readOutsideSettings } from "./outside.ts";
import type { GuardSettings } from "./policy/globs.ts";

export const OWNER = { uid: ENGINE_UID, gid: ENGINE_GID };

/** A repository on the host, with its worktrees root and a home folder. Paths are from the repository. */
export function makeHost(committed: Record<string, string> = { "README.md": "hello\n" }) {
  const base = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/guard-`));
  onTestFinished(() => fs.rmSync(base, { recursive: true, force: true }));
  const root = `${base}/repo`;
  for (const name of ["repo", "repo-worktrees", "home", "state"]) fs.mkdirSync(`${base}/${name}`);
  const env = { PATH: process.env.PATH, HOME: `${base}/home`, GIT_CONFIG_NOSYSTEM: "1" };
  const at = (path: string) => resolve(root, path);
  const prepare = (path: string) => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    return at(path);
  };
  const host = {
    base,
    root,
    env,
    at,
    git(...args: string[]) {
      const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"];
      return execFileSync("git", [...identity, ...args], { cwd: root, env, encoding: "utf8", stdio: "pipe" });
    },
    write: (path: string, text: string | Buffer, mode?: number) =>
      fs.writeFileSync(prepare(path), text, { mode }),
    link: (path: string, target: string) => fs.symlinkSync(target, prepare(path)),
    has: (path: string) => fs.lstatSync(at(path), { throwIfNoEntry: false }) !== undefined,
    read: (path: string) => fs.readFileSync(at(path), "utf8"),
  };
  host.git("init", "--initial-branch=main");
  for (const [path, text] of Object.entries(committed)) host.write(path, text);
  host.git("add", "--all");
  host.git("commit", "--allow-empty", "--message=First");
  return host;
}

export type Host = ReturnType<typeof makeHost>;

/** What programs in the yard do, as calls on a tree. */
export function actOn(tree: Tree, root: string) {
  const at = (path: string) => toBytePath(resolve(root, path));
  const yard = {
    at,
    has: (path: string) => tree.stat(at(path)) !== undefined,
    read: (path: string) => readText(tree, at(path)),
    list: (path: string) =>
      tree
        .list(at(path))
        .map(({ name }) => name)
        .sort(),
    makeFolder(path: string) {
      if (yard.has(path)) return;
      yard.makeFolder(dirname(path));
      tree.makeFolder(at(path), 0o755, OWNER);
    },
    write(path: string, text: string | Buffer, mode = 0o644) {
      yard.makeFolder(dirname(path));
      closeAfter(
        yard.has(path) ? tree.open(at(path), "write") : tree.create(at(path), mode, OWNER),
        (file) => {
          file.change({ size: 0n });
          file.write(Buffer.from(text), 0);
        },
      );
    },
    /** As git writes a file. */
    writeByLock(path: string, text: string | Buffer) {
      yard.write(`${path}.lock`, text);
      yard.move(`${path}.lock`, path);
    },
    link(path: string, target: string) {
      yard.makeFolder(dirname(path));
      tree.makeLink(at(path), toBytePath(target), OWNER);
    },
    move: (from: string, to: string) => tree.rename(at(from), at(to), true),
    remove(path: string) {
      const found = tree.stat(at(path));
      if (!found || kindOf(found) !== "folder") return tree.unlink(at(path));
      for (const name of yard.list(path)) yard.remove(`${path}/${name}`);
      tree.removeFolder(at(path));
    },
  };
  return yard;
}

/** The file server's whole stack of layers, without a VM. */
export function startYard(host: Host, share: Partial<GuardSettings> = {}) {
  const invalidated: string[] = [];
  const { tree, hooks, calls } = stackLayers({
    shares: [host.root, `${host.root}-worktrees`],
    repository: host.root,
    stateFolder: `${host.base}/state`,
    config: configSchema.parse({ share }),
    outside: readOutsideSettings(host.root, host.env),
    invalidate: (path) => invalidated.push(path),
  });
  let stopped = false;
  const stop = () => {
    if (!stopped) for (const hook of hooks) hook.close?.();
    stopped = true;
  };
  onTestFinished(stop);
  const review = (...paths: string[]) =>
    calls["review.list"]({ paths: paths.length > 0 ? paths.map(host.at) : undefined });
  const beginCommand = () => {
    calls["guard.outside"](readOutsideSettings(host.root, host.env));
    for (const hook of hooks) hook.beforeCommand?.("a command");
  };
  beginCommand();
  return {
    ...actOn(tree, host.root),
    tree,
    hooks,
    calls,
    invalidated,
    stop,
    review,
    beginCommand,
    endCommand: () => hooks.flatMap((hook) => hook.afterCommand?.() ?? []),
    /** The paths that wait for review. */
    waiting: () =>
      review().changes.map(({ path }) => path.replace(`${host.root}/`, "").replace(host.base, "..")),
    accept: (...paths: string[]) =>
      calls["review.accept"]({ changes: review(...paths).changes, overwrite: false }),
    discard: (...paths: string[]) => calls["review.discard"]({ paths: paths.map(host.at) }),
  };
}

export type Yard = ReturnType<typeof startYard>;

import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { errorCode } from "../../host/errors.ts";
import { packagePath } from "../../host/package.ts";
import { type BytePath, toBytePath } from "../tree.ts";
import { type Pointer, pointersIn } from "./git/config-pointers.ts";

/** What the git config outside the shares points to. The file server is confined, and cannot look. */
export interface OutsideSettings {
  home: BytePath;
  /** From the system's and the user's config, which apply to every repository. */
  everywhere: Pointer[];
  /** From the repository's config, and from what it includes. */
  repository: Pointer[];
}

const SYSTEM_CONFIGS = ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];
const MOST_HOOKS = 200;

/** The Pinfold that is running may be a checkout inside a share. */
const OWN_CODE = ["dist", "guest", "package.json", "node_modules/koffi"].map(
  (name): Pointer => ({ path: toBytePath(packagePath(name)), to: "code" }),
);

/** What this user cannot read, their git cannot either. */
function ifReadable<Result>(path: BytePath, look: (path: Buffer) => Result): Result | undefined {
  try {
    return look(Buffer.from(path, "latin1"));
  } catch (error) {
    if (errorCode(error)) return undefined;
    throw error;
  }
}

const statOf = (path: BytePath) => ifReadable(path, (bytes) => statSync(bytes, { throwIfNoEntry: false }));

function read(file: BytePath): string | undefined {
  return statOf(file)?.isFile() ? ifReadable(file, (bytes) => readFileSync(bytes, "latin1")) : undefined;
}

/** A dotfiles repository is reached through links: from ~/.gitconfig, or from a hook in ~/.githooks. */
function withRealPaths(pointer: Pointer): Pointer[] {
  const found = pointer.path.startsWith("/") ? statOf(pointer.path) : undefined;
  if (!found) return [pointer];
  const isHooks = pointer.to === "code" && found.isDirectory();
  const names = isHooks ? (ifReadable(pointer.path, (bytes) => readdirSync(bytes, "latin1")) ?? []) : [];
  const paths = [pointer.path, ...names.slice(0, MOST_HOOKS).map((name) => `${pointer.path}/${name}`)];
  const elsewhere = paths.flatMap((path) => {
    const real = ifReadable(path, (bytes) => realpathSync.native(bytes, "latin1"));
    return real && real !== path ? [{ ...pointer, path: real }] : [];
  });
  return [pointer, ...elsewhere];
}

export function readOutsideSettings(repository: string, environment = process.env): OutsideSettings {
  const home = environment.HOME ?? homedir();
  const source = { home: toBytePath(home), read };
  const configs = [
    ...SYSTEM_CONFIGS,
    environment.GIT_CONFIG_SYSTEM,
    environment.GIT_CONFIG_GLOBAL,
    join(home, ".gitconfig"),
    join(environment.XDG_CONFIG_HOME || join(home, ".config"), "git/config"),
  ].flatMap((file) => (file?.startsWith("/") ? toBytePath(file) : []));
  return {
    home: source.home,
    everywhere: configs
      .flatMap((path): Pointer[] => [{ path, to: "config" }, ...pointersIn(path, source)])
      .flatMap(withRealPaths)
      .concat(OWN_CODE),
    repository: pointersIn(toBytePath(join(repository, ".git/config")), source).flatMap(withRealPaths),
  };
}

import { posix } from "node:path";
import type { BytePath } from "../../tree.ts";
import { type ConfigLine, parseConfig } from "./config-syntax.ts";

/** A path that a git config names. A relative one starts at the top of a working tree. */
export interface Pointer {
  path: BytePath;
  /** A `word` of a command is code if a file has that name. */
  to: "config" | "code" | "word" | "credential" | "working-tree";
}

const CODE_PATH = /^(?:core\.(?:hookspath|attributesfile)|init\.templatedir)$/;
const CREDENTIAL_PATH = /^http\.(?:cookiefile|sslkey|proxysslkey)$/;
const COMMAND = new RegExp(
  "^(?:pager\\..*|filter\\.(?:clean|smudge|process)|submodule\\.update|(?:difftool|mergetool|lfs|browser)\\.path)$" +
    "|(?:fsmonitor|command|cmd|editor|pager|askpass|gitproxy|external|textconv|driver|program|helper" +
    "|difffilter|uploadpack|receivepack|hook)$",
);
const SCRIPT = /\/|\.(?:sh|bash|zsh|py|rb|pl|[cm]?[jt]s|php|lua|jq|sed|awk)$/;
/** Such as `$(git rev-parse --show-toplevel)/` or `$PWD/`. */
const COMPUTED_FOLDER = /(?:\$\([^)]{0,200}\)|`[^`]{0,200}`|\$\{?\w+\}?)["']?\//g;
/** Git's own limit. */
const INCLUDE_DEPTH = 10;

function commandPointers({ section, value }: ConfigLine): Pointer[] {
  const command = value.replace(/\$\{?HOME\}?["']?\//g, "~/").replace(COMPUTED_FOLDER, "./");
  const words = command.match(/"[^"]*"|'[^']*'|[^\s"'!;&|()<>=]+/g) ?? [];
  const unquoted = words.flatMap((word) =>
    /^["']/.test(word) ? [word.slice(1, -1), ...word.split(/[\s"']/)] : word,
  );
  return unquoted.flatMap((path, at): Pointer[] => {
    if (section === "credential" && unquoted[at - 1] === "--file") return [{ path, to: "credential" }];
    return /^[-%]|^[./]*$/.test(path) ? [] : [{ path, to: SCRIPT.test(path) ? "code" : "word" }];
  });
}

function linePointers(line: ConfigLine): Pointer[] {
  const key = `${line.section}.${line.name}`;
  const path = line.value.replace(/^:\(optional\)/, "");
  if (line.kind !== "entry" || path === "") return [];
  if (key === "include.path" || key === "includeif.path") return [{ path, to: "config" }];
  if (key === "core.worktree") return [{ path, to: "working-tree" }];
  if (CODE_PATH.test(key)) return [{ path, to: "code" }];
  if (CREDENTIAL_PATH.test(key)) return [{ path, to: "credential" }];
  // An alias runs only when the user types it.
  return line.section !== "alias" && COMMAND.test(key) ? commandPointers(line) : [];
}

export interface ConfigSource {
  home: BytePath;
  read(file: BytePath): string | undefined;
}

/** All that a config file and its includes point to. Every conditional include counts. */
export function pointersIn(
  file: BytePath,
  source: ConfigSource,
  depth = 0,
  seen = new Set<BytePath>(),
): Pointer[] {
  if (depth > INCLUDE_DEPTH || seen.has(posix.normalize(file))) return [];
  seen.add(posix.normalize(file));
  return parseConfig(source.read(file) ?? "")
    .flatMap(linePointers)
    .flatMap(({ path, to }) => {
      const expanded = path.replace(/^~(?=\/|$)/, () => source.home);
      if (to !== "config" && to !== "working-tree") return [{ path: expanded, to }];
      const absolute = expanded.startsWith("/") ? expanded : `${posix.dirname(file)}/${expanded}`;
      return [
        { path: absolute, to },
        ...(to === "config" ? pointersIn(absolute, source, depth + 1, seen) : []),
      ];
    });
}

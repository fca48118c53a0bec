import { type Dirent, readdirSync } from "node:fs";
import { isWithin, parentOf, unlessUnreachable } from "../identity.ts";
import type { Attributes, BytePath, Tree } from "../tree.ts";
import { type Kind, kindOf, readText } from "./contents.ts";

/** As many as Linux follows. */
const MOST_LINKS = 40;

export interface Route {
  end: BytePath;
  /** Every place in the shares that was looked up on the way, whether or not it exists. */
  passed: BytePath[];
  staysInShares: boolean;
}

export type LinkReader = (path: BytePath) => BytePath | undefined;

function kindOfEntry(entry: Dirent): Kind {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : "special";
}

/** The shares as they are on the host, for questions about paths that may lead anywhere. */
export class HostFiles {
  constructor(
    readonly tree: Tree,
    private readonly shares: BytePath[],
  ) {}

  contains(path: BytePath): boolean {
    return this.shares.some((share) => isWithin(path, share));
  }

  stat(path: BytePath): Attributes | undefined {
    return this.contains(path) ? unlessUnreachable(() => this.tree.stat(path)) : undefined;
  }

  is(kind: Kind, path: BytePath): boolean {
    const attributes = this.stat(path);
    return attributes !== undefined && kindOf(attributes) === kind;
  }

  text(path: BytePath): string | undefined {
    return this.contains(path) ? unlessUnreachable(() => readText(this.tree, path)) : undefined;
  }

  readonly linkTarget: LinkReader = (path) =>
    this.is("link", path) ? unlessUnreachable(() => this.tree.readLink(path)) : undefined;

  /** Several times quicker than the tree's `list`, which also fetches every entry's attributes. */
  entries(folder: BytePath): { path: BytePath; kind: Kind }[] {
    if (!this.is("folder", folder)) return [];
    const options = { withFileTypes: true, encoding: "latin1" } as const;
    const found = unlessUnreachable(() => readdirSync(Buffer.from(folder, "latin1"), options)) ?? [];
    return found.map((entry) => ({ path: `${folder}/${entry.name}`, kind: kindOfEntry(entry) }));
  }

  /** Where the host would arrive. Outside the shares, and past what exists, the path is taken as written. */
  follow(path: BytePath, linkTarget = this.linkTarget, start = ""): Route {
    const pending = path.split("/").reverse();
    const passed: BytePath[] = [];
    let end = start;
    let links = 0;
    let strayed = false;
    for (let name = pending.pop(); name !== undefined && links <= MOST_LINKS; name = pending.pop()) {
      if (name === "" || name === ".") continue;
      end = name === ".." ? parentOf(end) : `${end}/${name}`;
      if (name === "..") continue;
      if (!this.contains(end)) {
        // Only the shares' own ancestors are known to be real folders.
        strayed ||= !this.shares.some((share) => isWithin(share, end));
        continue;
      }
      passed.push(end);
      const target = linkTarget(end);
      if (target === undefined) continue;
      links++;
      end = target.startsWith("/") ? "" : parentOf(end);
      pending.push(...target.split("/").reverse());
    }
    return { end, passed, staysInShares: !strayed && links <= MOST_LINKS && this.contains(end) };
  }
}

import { isWithin, parentOf } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import type { HostFiles, LinkReader, Route } from "./host-files.ts";
import { foldPath, nameOf } from "./names.ts";
import type { Policy } from "./policy/policy.ts";

const MOST_CROSSINGS = 200_000;

/** After a name, `..` leads wherever a later link with that name says. */
export const climbsAfterName = (target: BytePath) =>
  /(?:^|\/)(?!\.{0,2}\/)[^/]+\/(?:.*\/)?\.\.(?:\/|$)/s.test(target);

/** Decides which symbolic links may reach the host: those that stay in the shares, alone and together. */
export class Links {
  /** By folded path, the links whose way leads through it. */
  private readonly crossings = new Map<string, Set<BytePath>>();
  private count = 0;

  constructor(
    private readonly host: HostFiles,
    private readonly policy: Policy,
  ) {}

  /** Notes a link that is on the host, and those whose way it has changed. */
  remember(link: BytePath): void {
    for (const each of [link, ...this.crossing(link)]) {
      for (const place of this.routeOf(each).passed.slice(1)) {
        const key = foldPath(place);
        const links = this.crossings.get(key) ?? new Set();
        if (!links.has(each)) this.count++;
        this.crossings.set(key, links.add(each));
      }
    }
  }

  mayCreate(link: BytePath, target: BytePath): boolean {
    const key = foldPath(link);
    return this.mayStand(link, (path) => (foldPath(path) === key ? target : this.host.linkTarget(path)));
  }

  /** For a link that would arrive at `link` when the folder `from` becomes `to`. */
  mayArrive(link: BytePath, from: BytePath, to: BytePath): boolean {
    const key = foldPath(to);
    const depth = to.split("/").length;
    return this.mayStand(link, (path) => {
      if (!isWithin(foldPath(path), key))
        return isWithin(path, from) ? undefined : this.host.linkTarget(path);
      return this.host.linkTarget([from, ...path.split("/").slice(depth)].join("/"));
    });
  }

  private mayStand(link: BytePath, future: LinkReader): boolean {
    if (this.count >= MOST_CROSSINGS || climbsAfterName(future(link) ?? "")) return false;
    if (!this.isHarmless(link, future)) return false;
    return this.crossing(link).every((other) => this.isHarmless(other, future) || !this.isHarmless(other));
  }

  private crossing(path: BytePath): BytePath[] {
    return [...(this.crossings.get(foldPath(path)) ?? [])];
  }

  private routeOf(link: BytePath, reader?: LinkReader): Route {
    return this.host.follow(nameOf(link), reader, parentOf(link));
  }

  /** Through a link to a credential or into a git directory, a host program would serve or overwrite it. */
  private isHarmless(link: BytePath, reader?: LinkReader): boolean {
    const { end, staysInShares } = this.routeOf(link, reader);
    if (!staysInShares) return false;
    const { sight, git } = this.policy.at(end, this.host.is("folder", end) ? "folder" : "file");
    if (git || nameOf(foldPath(end)) === ".git") return false;
    // Such as a package's .env that leads to the repository's: it gives the file no innocent name.
    return sight === "plain" || this.policy.at(link, "file").sight === sight;
  }
}

import type { BytePath } from "../tree.ts";
import { type Pointer, pointersIn } from "./git/config-pointers.ts";
import type { HostFiles } from "./host-files.ts";
import type { OutsideSettings } from "./outside.ts";
import { isGitDirectory } from "./policy/git-layout.ts";
import type { Mark, Policy } from "./policy/policy.ts";
import { firmer, stricter } from "./policy/verdict.ts";

const MARKS: Record<Exclude<Pointer["to"], "working-tree">, Mark> = {
  config: { hold: "git-config", sight: "sanitised" },
  code: { hold: "pointed-to" },
  word: { hold: "pointed-to" },
  credential: { sight: "if-tracked" },
};

/** Turns the paths that the host's files point to into the policy's marks. */
export class Marker {
  /** Those that are not called `.git`. */
  readonly gitDirectories = new Set<BytePath>();
  /** What is guarded in every working tree, by its path from the top. */
  readonly inEveryTree = new Map<BytePath, Mark>();
  /** What has just become guarded, and may itself point further. */
  readonly unvisited: BytePath[] = [];
  /** Called when one has been added, before the yard can change it. */
  onGitDirectory: () => void = () => {};

  private readonly workingTrees = new Set<BytePath>();
  private home: BytePath = "";

  /** @param hid Told of a path at or under which the yard now sees less. */
  constructor(
    private readonly host: HostFiles,
    private readonly policy: Policy,
    private readonly hid: (path: BytePath) => void,
  ) {}

  useOutside({ home, everywhere, repository }: OutsideSettings): void {
    this.home = home;
    for (const { path, to } of everywhere) {
      // The yard can make a repository anywhere, and these would apply from its top.
      const names = path.split("/").filter((name) => !/^\.{0,2}$/.test(name));
      if (to === "code" && !path.startsWith("/") && names.length > 0)
        this.policy.holdEverywhere(names.join("/"));
    }
    for (const pointer of [...everywhere, ...repository]) this.usePointer(pointer);
  }

  useConfig(file: BytePath): void {
    const read = (path: BytePath) => this.host.text(this.host.follow(path).end);
    for (const pointer of pointersIn(file, { home: this.home, read })) this.usePointer(pointer);
  }

  addWorkingTree(top: BytePath): void {
    if (this.workingTrees.has(top)) return;
    this.workingTrees.add(top);
    for (const [path, mark] of this.inEveryTree) this.mark(`${top}/${path}`, mark);
  }

  addGitDirectory(path: BytePath): void {
    const { end, passed } = this.host.follow(path);
    if (!this.host.contains(end)) return;
    if (isGitDirectory(this.policy.at(end, "folder").git)) {
      for (const link of passed.filter((place) => this.host.is("link", place))) {
        this.policy.mark(link, { onTheWay: true });
      }
    } else {
      this.gitDirectories.add(end);
      this.mark(path, { gitDirectory: true });
      this.onGitDirectory();
    }
  }

  markInEveryTree(path: BytePath, mark: Mark): void {
    const known = this.inEveryTree.get(path);
    this.inEveryTree.set(path, {
      hold: firmer(known?.hold, mark.hold),
      sight: stricter(known?.sight ?? "plain", mark.sight),
    });
    for (const top of this.workingTrees) this.mark(`${top}/${path}`, mark);
  }

  /** Marks where the host arrives by this path, and the way there. */
  mark(path: BytePath, mark: Mark): void {
    const { end, passed } = this.host.follow(path);
    for (const place of passed) if (place !== end) this.policy.mark(place, { onTheWay: true });
    if (!this.host.contains(end) || !this.policy.mark(end, mark)) return;
    this.unvisited.push(end);
    if (mark.gitDirectory || (mark.sight ?? "plain") !== "plain") this.hid(end);
  }

  private usePointer({ path, to }: Pointer): void {
    const exists = (top: BytePath) => this.host.is("file", this.host.follow(`${top}/${path}`).end);
    if (to === "working-tree") this.addWorkingTree(this.host.follow(path).end);
    else if (path.startsWith("/")) this.mark(path, MARKS[to]);
    else if (to !== "word" || [...this.workingTrees].some(exists)) this.markInEveryTree(path, MARKS[to]);
  }
}

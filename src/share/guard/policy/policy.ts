import { parentOf } from "../../identity.ts";
import type { BytePath } from "../../tree.ts";
import type { Kind } from "../contents.ts";
import { foldName, foldPath, nameOf } from "../names.ts";
import { isCredentialFolder, sightOfFile } from "./credentials.ts";
import { type GitPart, isGitDirectory, stepInGit } from "./git-layout.ts";
import {
  foldersOnTheWay,
  type GuardSettings,
  type Layout,
  narrowTest,
  type PathTest,
  wideTest,
} from "./globs.ts";
import { PathEndings, toolHold } from "./tool-files.ts";
import { firmer, type Hold, isCredential, type Sight, stricter, type Verdict } from "./verdict.ts";

/** A file that the guard writes and then renames into place. */
export const DRAFT_NAME = ".pinfold-draft";

const REMEMBERED_FOLDERS = 20_000;

/** What is known of one path from the host's files, beyond what its name says. */
export interface Mark {
  hold?: Hold;
  sight?: Sight;
  /** The host passes through here on its way to something guarded, so only a folder may stand here. */
  onTheWay?: true;
  /** A git directory that is not called `.git`. */
  gitDirectory?: true;
}

export interface Place extends Verdict {
  /** The folded path. */
  key: string;
  /** Undefined outside a git directory. */
  git: GitPart | undefined;
  /** The least sight of every file below. */
  below: Sight;
}

/**
 * Says, from a path alone, whether the yard's changes to it pass or are held, and whether the host's file
 * is hidden. It touches no disk: what the host's files point to comes in as marks, which are only added.
 */
export class Policy {
  /** Rises whenever a verdict may have changed. */
  version = 0;

  private readonly marks = new Map<string, Mark>();
  private readonly heldEverywhere = new PathEndings();
  private readonly folders = new Map<BytePath, Place>();
  private tests!: Record<"shows" | "hides" | "holds" | "leadsToHeld", PathTest>;

  constructor(
    readonly layout: Layout,
    settings: GuardSettings,
  ) {
    this.configure(settings);
  }

  configure({ show, hide, hold }: GuardSettings): void {
    this.tests = {
      shows: narrowTest(show, this.layout),
      hides: wideTest(hide, this.layout),
      holds: wideTest(hold, this.layout),
      leadsToHeld: wideTest(foldersOnTheWay([...hold, ...hide]), this.layout),
    };
    this.changed();
  }

  /** Returns whether that was news. */
  mark(path: BytePath, mark: Mark): boolean {
    const key = foldPath(path);
    const known = this.marks.get(key) ?? {};
    const merged = { ...known, ...mark, hold: firmer(known.hold, mark.hold) };
    merged.sight = stricter(known.sight ?? "plain", mark.sight);
    if ((Object.keys(merged) as (keyof Mark)[]).every((field) => merged[field] === known[field]))
      return false;
    this.marks.set(key, merged);
    this.changed();
    return true;
  }

  holdEverywhere(relativePath: BytePath): void {
    const key = foldPath(relativePath);
    if (this.heldEverywhere.find(`/${key}`, nameOf(key), false)) return;
    this.heldEverywhere.add(key, "pointed-to");
    this.changed();
  }

  /** @param kind What is there, or what the yard wants to put there. */
  at(path: BytePath, kind: Kind): Place {
    if (path === "" || this.layout.shares.includes(path)) return this.top(path);
    return this.step(this.folder(parentOf(path)), path, kind);
  }

  private changed(): void {
    this.version++;
    this.folders.clear();
  }

  private folder(path: BytePath): Place {
    let place = this.folders.get(path);
    if (!place) {
      place = this.at(path, "folder");
      if (this.folders.size >= REMEMBERED_FOLDERS) this.folders.clear();
      this.folders.set(path, place);
    }
    return place;
  }

  private top(path: BytePath): Place {
    const place: Place = {
      key: foldPath(path),
      git: undefined,
      hold: undefined,
      sight: "plain",
      below: "plain",
    };
    if (nameOf(place.key) === ".git") place.git = "top";
    this.applyMark(place, "folder");
    return place;
  }

  private step(parent: Place, path: BytePath, kind: Kind): Place {
    const name = foldName(nameOf(path));
    const key = `${parent.key}/${name}`;
    const place: Place = { key, git: undefined, hold: parent.hold, sight: "plain", below: parent.below };

    if (name === ".git") {
      if (kind === "folder") place.git = "top";
      else place.hold ??= "git-file";
    } else if (parent.git) {
      const { part, hold } = stepInGit(parent.git, name, kind);
      place.git = part;
      place.hold ??= hold;
      if (hold === "git-config") place.sight = "sanitised";
      // A lock file or a backup of the config has the same credentials.
      else if (hold && isGitDirectory(parent.git) && name.includes("config")) place.sight = "hidden";
      else if (hold === "git-unknown") this.applyCredentialNames(place, name, kind);
    } else {
      const isLink = kind === "link";
      place.hold ??= toolHold(key, name, isLink) ?? this.heldEverywhere.find(key, name, isLink);
      // With it, any folder can be a bare repository, whose config git obeys on entering it.
      if (name === "head" && kind !== "folder") place.hold ??= "git-head";
      this.applyCredentialNames(place, name, kind);
    }

    this.applyMark(place, kind);
    if (kind !== "folder" && place.below !== "plain") place.sight = stricter(place.sight, place.below);
    this.applySettings(place, path, kind);
    if (name === DRAFT_NAME || place.below === "hidden") place.sight = "hidden";
    if (isCredential(place.sight)) place.hold ??= "credential";
    return place;
  }

  private applyCredentialNames(place: Place, name: string, kind: Kind): void {
    if (kind !== "folder") place.sight = sightOfFile(place.key, name);
    if (kind === "file" || !isCredentialFolder(place.key, name)) return;
    place.below = stricter(place.below, "if-tracked");
  }

  private applyMark(place: Place, kind: Kind): void {
    const mark = this.marks.get(place.key);
    if (!mark) return;
    place.hold = firmer(place.hold, mark.hold);
    place.below = stricter(place.below, mark.sight);
    if (kind !== "folder" && (mark.onTheWay || mark.gitDirectory)) place.hold ??= "pointed-to";
    if (kind === "folder" && mark.gitDirectory) place.git ??= "top";
  }

  private applySettings(place: Place, path: BytePath, kind: Kind): void {
    const { shows, hides, holds, leadsToHeld } = this.tests;
    if (!place.git && place.below !== "hidden" && shows(path)) {
      place.below = "plain";
      if (isCredential(place.sight)) place.sight = "plain";
    }
    if (hides(place.key)) place.below = "hidden";
    if (holds(place.key) || (kind === "link" && leadsToHeld(place.key))) {
      place.hold = firmer(place.hold, "setting");
    }
  }
}

import { identityOf, isWithin, parentOf } from "../identity.ts";
import type { Attributes, BytePath } from "../tree.ts";
import { type Kind, kindOf } from "./contents.ts";
import { gitFileTarget, isHead, pathInFile } from "./git/repositories.ts";
import type { HostFiles } from "./host-files.ts";
import type { Links } from "./links.ts";
import type { Marker } from "./marker.ts";
import { foldName, nameOf } from "./names.ts";
import type { Mark, Place, Policy } from "./policy/policy.ts";
import { isCredential, isGuarded } from "./policy/verdict.ts";

const FRESH_FOR_MS = 1000;
/** A huge folder is looked at less often, so that looking takes at most this share of the time. */
const TIME_SHARE = 1 / 50;
const REMEMBERED_FOLDERS = 20_000;

const isBulk = ({ git }: Place) => git === "data" || git === "objects" || git === "logs";

const mayHoldGuarded = (place: Place) =>
  place.git !== undefined || isGuarded(place) || place.below !== "plain" || place.key.endsWith("/.claude");

/**
 * Finds the host's files that make other paths dangerous or secret: git configs, guarded links, and git
 * directories under other names. It walks the shares once, and then looks again at the folders above
 * whatever the yard opens or changes, so that it depends on no watcher.
 */
export class Survey {
  /** The files that may be hidden. */
  readonly credentials = new Set<BytePath>();

  /** The guarded files by inode, to know them under the other names that hard links give them. */
  private readonly inodes = new Map<string, BytePath>();
  private readonly freshUntil = new Map<BytePath, number>();

  constructor(
    private readonly host: HostFiles,
    private readonly policy: Policy,
    private readonly links: Links,
    private readonly marker: Marker,
  ) {}

  walkBelow(folder: BytePath): void {
    this.inspect(folder, true);
    this.visitMarked();
  }

  /** Brings what is known of the folders above `path` up to date. */
  refreshAbove(path: BytePath): void {
    const now = performance.now();
    this.refresh(this.policy.layout.repository, now);
    for (let folder = parentOf(path); this.host.contains(folder); folder = parentOf(folder)) {
      this.refresh(folder, now);
    }
    this.visitMarked();
  }

  expire(): void {
    this.freshUntil.clear();
  }

  /** The guarded path of which this file is a hard link, if it is one. */
  guardedNameOf(path: BytePath, attributes: Attributes): BytePath | undefined {
    if (attributes.nlink < 2n || kindOf(attributes) !== "file") return undefined;
    const guarded = this.inodes.get(identityOf(attributes));
    const current = guarded && guarded !== path ? this.host.stat(guarded) : undefined;
    return current && identityOf(current) === identityOf(attributes) ? guarded : undefined;
  }

  private refresh(folder: BytePath, now: number): void {
    if (now < (this.freshUntil.get(folder) ?? 0) || isBulk(this.policy.at(folder, "folder"))) return;
    const start = performance.now();
    this.inspect(folder, false);
    if (this.freshUntil.size >= REMEMBERED_FOLDERS) this.expire();
    this.freshUntil.set(folder, now + Math.max(FRESH_FOR_MS, (performance.now() - start) / TIME_SHARE));
  }

  private visitMarked(): void {
    for (let path = this.marker.unvisited.pop(); path; path = this.marker.unvisited.pop()) {
      const attributes = this.host.stat(path);
      const kind = attributes && kindOf(attributes);
      if (kind === "folder") this.inspect(path, false);
      else if (kind) this.inspectFile(path, kind, this.policy.at(path, kind));
    }
  }

  private inspect(folder: BytePath, deep: boolean): void {
    const entries = this.host.entries(folder);
    if (!this.policy.at(folder, "folder").git) this.lookForBareRepository(folder, entries);
    for (const { path, kind } of entries) {
      const place = this.policy.at(path, kind);
      if (place.key.endsWith("/.git")) this.marker.addWorkingTree(folder);
      if (kind !== "folder") this.inspectFile(path, kind, place);
      else if (isBulk(place) || place.key.endsWith("/node_modules")) continue;
      else if (deep || mayHoldGuarded(place)) this.inspect(path, deep);
    }
  }

  private lookForBareRepository(folder: BytePath, entries: { path: BytePath; kind: Kind }[]): void {
    const find = (name: string) => entries.find(({ path }) => foldName(nameOf(path)) === name);
    const head = find("head");
    if (!head || (head.kind !== "link" && !isHead(this.host.text(head.path) ?? ""))) return;
    const missing = ["commondir", "objects", "refs"].filter((name) => !find(name));
    if (!missing.includes("commondir") || missing.length === 1) this.marker.addGitDirectory(folder);
    // Git cannot track an empty folder, so a fixture often lacks one. The yard must not complete it.
    else for (const name of missing) this.policy.mark(`${folder}/${name}`, { hold: "git-unknown" });
  }

  private inspectFile(path: BytePath, kind: Kind, place: Place): void {
    if (kind === "link") this.links.remember(path);
    if (!isGuarded(place)) return;
    if (place.hold === "git-config" || place.sight === "sanitised") this.marker.useConfig(path);
    if (kind === "link") this.inspectLink(path, place);
    if (kind !== "file") return;

    const attributes = this.host.stat(path);
    if (attributes && (place.sight !== "plain" || !this.guardedNameOf(path, attributes))) {
      this.inodes.set(identityOf(attributes), path);
    }
    if (isCredential(place.sight) && place.git === undefined) this.credentials.add(path);
    const target = this.gitDirectoryNamedBy(path, place);
    if (target) this.marker.addGitDirectory(target.startsWith("/") ? target : `${parentOf(path)}/${target}`);
  }

  private gitDirectoryNamedBy(path: BytePath, { key, git }: Place): BytePath | undefined {
    if (key.endsWith("/.git")) return gitFileTarget(this.host.text(path));
    return git && key.endsWith("/commondir") ? pathInFile(this.host.text(path) ?? "") : undefined;
  }

  /** The host reads the target under the link's guarded name. */
  private inspectLink(path: BytePath, place: Place): void {
    const { end } = this.host.follow(path);
    const asFolder = this.policy.at(path, "folder");
    const toFolder = this.host.is("folder", end);
    if (place.hold === "git-file" && toFolder) {
      this.marker.addGitDirectory(path);
      return;
    }
    // Whoever marked a link that only stands on the way to something has followed it.
    if (place.hold === "git-head" || (place.hold === "pointed-to" && !isGuarded(asFolder))) return;
    // A credential's name on a link to a folder says nothing of the files in it, as with a virtualenv.
    const sight = toFolder ? asFolder.below : place.sight;
    const mark: Mark = { sight, hold: place.hold === "credential" ? undefined : "pointed-to" };
    this.marker.mark(path, mark);
    const { repository } = this.policy.layout;
    if (!place.git && isWithin(path, repository) && end.startsWith(`${repository}/`)) {
      this.marker.markInEveryTree(end.slice(repository.length + 1), mark);
    }
  }
}

import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { errorCode, errorMessage } from "../../host/errors.ts";
import { ENGINE_GID, ENGINE_UID } from "../../link/guest-layout.ts";
import { isFolder, isWithin, parentOf } from "../identity.ts";
import type { BytePath, OpenFile, Tree } from "../tree.ts";
import type { Change } from "./history.ts";
import { holds, type KeptFile } from "./kept-file.ts";
import { wouldPlant } from "./plan.ts";
import type { Surroundings } from "./recorder.ts";

const OWNER = { uid: ENGINE_UID, gid: ENGINE_GID };
const PRIVATE_FILE = constants.S_IRUSR | constants.S_IWUSR;
const NEW_FOLDER = 0o755;

const PROBLEMS: Record<string, string> = {
  EDQUOT:
    "the journal has no room for what is there now; with --force, what the yard wrote goes with no copy",
  ENOSPC: "the disk is full",
  ENOTEMPTY: "it holds files that the yard did not put there",
  ENOTDIR: "one of its folders is no longer a folder",
  ELOOP: "one of its folders is now a link",
  EEXIST: "something else is in its place",
};

/** The same file is still there, and only its bytes or mode need putting back. */
const isInPlace = ({ file, now }: Change) => now.kind === "file" && now.id === file?.id;
const staysFolder = ({ wanted, now }: Change) => now.kind === "folder" && wanted.before.kind === "folder";

/**
 * Puts paths back. It writes through the journal, so an undo that was killed is finished by the next, and
 * any undo can be undone. The tree follows no link.
 */
export class Restorer {
  /** Why each path that failed did. */
  readonly failures = new Map<Change, string>();
  /** Large files that were moved, waiting under a spare name to be moved back. */
  private readonly parked = new Map<string, BytePath>();
  private readonly restored = new Map<string, BytePath>();

  constructor(
    private readonly tree: Tree,
    private readonly around: Surroundings,
    private readonly shares: BytePath[],
  ) {}

  /** @param changes Sorted by path, so that a folder comes before what it holds. */
  restore(changes: Change[]): void {
    const backwards = changes.toReversed();
    const leaving = changes.filter((change) => change.found && !isInPlace(change) && !staysFolder(change));
    // What is there now must not make way for a copy that cannot be read.
    this.each(changes, ({ file }) => file?.check());
    this.each(changes.filter(staysFolder), ({ path }) => this.tree.change(path, { mode: constants.S_IRWXU }));
    this.park(changes, new Set(leaving.map(({ path }) => path)));
    this.each(leaving.reverse(), ({ path }) => this.remove(path));
    this.each(changes.filter(isInPlace), (change) => this.put(change));
    this.each(
      changes.filter((change) => !isInPlace(change)),
      (change) => this.put(change),
    );
    this.each(backwards, (change) => this.finish(change));
    // What is still parked was a second name of a file that never left its place.
    if (this.failures.size === 0) for (const spare of this.parked.values()) this.remove(spare);
  }

  private each(changes: Change[], act: (change: Change) => void): void {
    for (const change of changes) {
      try {
        if (!this.failures.has(change)) act(change);
      } catch (error) {
        this.failures.set(change, PROBLEMS[errorCode(error) ?? ""] ?? errorMessage(error));
      }
    }
  }

  private park(changes: Change[], leaving: Set<BytePath>): void {
    this.each(changes, ({ path, file }) => {
      if (file?.live === undefined || !leaving.has(file.live)) return;
      const share = this.shares.find((top) => isWithin(path, top));
      const spare = this.parked.get(file.id) ?? `${share}/.pinfold-undo-${randomUUID()}`;
      if (!this.parked.has(file.id)) this.tree.rename(file.live, spare, false);
      this.parked.set(file.id, spare);
      file.live = spare;
    });
  }

  private remove(path: BytePath): void {
    const found = this.tree.stat(path);
    if (isFolder(found)) this.tree.removeFolder(path);
    else if (found) this.tree.unlink(path);
  }

  private put(change: Change): void {
    const { path, file } = change;
    const state = change.wanted.before;
    if (state.kind === "absent" || staysFolder(change)) return;
    // Where a link leads depends on those that have just been put back.
    if (state.kind === "link" && wouldPlant(change, this.around))
      throw new Error("it would now lead somewhere guarded");
    this.makeParents(path);
    if (file) this.putFile(change, file);
    else if (state.kind === "folder") this.tree.makeFolder(path, constants.S_IRWXU, OWNER);
    else if (state.kind === "link") this.tree.makeLink(path, state.target, OWNER);
    else if (state.kind === "special") this.tree.makeSpecial(path, state.mode, OWNER);
  }

  /** For a folder that the host has deleted since. */
  private makeParents(path: BytePath): void {
    const parent = parentOf(path);
    if (this.tree.stat(parent)) return;
    this.makeParents(parent);
    this.tree.makeFolder(parent, NEW_FOLDER, OWNER);
  }

  private putFile(change: Change, kept: KeptFile): void {
    const { path } = change;
    const version = `${kept.id} at ${kept.checkpoint}`;
    const twin = this.restored.get(version);
    if (twin !== undefined && !isInPlace(change)) {
      this.tree.hardLink(twin, path);
      return;
    }
    const spare = this.parked.get(kept.id);
    const moves = spare !== undefined && spare === kept.live && !isInPlace(change);
    if (moves) this.tree.rename(spare, path, false);
    const exists = moves || isInPlace(change);
    const file = exists ? this.tree.open(path, "write") : this.tree.create(path, PRIVATE_FILE, OWNER);
    try {
      this.fill(file, kept, exists);
    } finally {
      file.close();
    }
    this.restored.set(version, path);
  }

  private fill(file: OpenFile, kept: KeptFile, exists: boolean): void {
    const { size, mode, mtime } = kept.stamp;
    for (const [position, bytes] of kept.pieces(exists)) {
      if (!exists || !holds(file, position, bytes)) file.write(bytes, position);
    }
    file.change({ size: BigInt(size), mode, mtimeNs: BigInt(mtime) });
  }

  private finish({ path, wanted: { before, ownership } }: Change): void {
    if (before.kind === "folder") this.tree.change(path, { mode: before.mode });
    const found = this.tree.stat(path);
    if (found) this.around.owners.set(found, ownership);
  }
}

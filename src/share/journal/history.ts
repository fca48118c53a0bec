import { PinfoldError } from "../../host/errors.ts";
import { type FileId, idOf, isFile, walkReachable } from "../identity.ts";
import type { Attributes, BytePath, Tree } from "../tree.ts";
import { type Checkpoint, type FileRecord, type Header, isAltered, type PathRecord } from "./checkpoint.ts";
import type { Journal } from "./journal.ts";
import { KeptFile } from "./kept-file.ts";
import { type State, sameBytes, sameStamp, sameState, stampOf, stateOf } from "./state.ts";

/** A path that is not as an undo would leave it. */
export interface Change {
  path: BytePath;
  wanted: PathRecord;
  /** The bytes and mode of `wanted.before`, when that is a file. */
  file?: KeptFile;
  now: State;
  found: Attributes | undefined;
  /** The first checkpoint in which it changed. */
  first: Header;
  /**
   * `later`: the host changed it after the yard did. `between`: the yard changed it again after that, and
   * `wanted` is the host's version.
   */
  hostEdit?: "later" | "between";
  /** An undo has already taken the yard's change back, and all that differs is the host's. */
  undone: boolean;
}

interface Step<Record> {
  checkpoint: Checkpoint;
  record: Record;
}

function prepend<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.unshift(value);
  else lists.set(key, [value]);
}

/** All that the yard has done since a checkpoint, set against what is on the disk now. */
export class History {
  private readonly paths = new Map<BytePath, Step<PathRecord>[]>();
  private readonly files = new Map<FileId, Step<FileRecord>[]>();
  private readonly names = new Map<FileId, BytePath[]>();
  private readonly disk: Tree;
  /** The latest first. */
  private readonly checkpoints: Checkpoint[] = [];
  /** The files that were changed while they had names which no checkpoint lists, and where that first was. */
  private readonly sought = new Map<FileId, Checkpoint>();
  private hardLinks: Map<BytePath, Step<PathRecord>[]> | undefined;
  /** How many of a path's latest steps are known to follow the one before with no edit by the host. */
  private readonly unbrokenSteps = new Map<Step<PathRecord>[], number>();

  constructor(
    private readonly journal: Journal,
    public since: Header,
    private readonly shares: BytePath[],
  ) {
    this.disk = journal.around.disk;
    this.reachBack(since);
  }

  /** Goes back further, and reads only the checkpoints that this adds. */
  reachBack(since: Header): void {
    const { headers } = this.journal.store;
    const unread = () => headers[headers.length - 1 - this.checkpoints.length];
    for (let header = unread(); header && header.id >= since.id; header = unread()) {
      const checkpoint = this.journal.read(header);
      this.checkpoints.push(checkpoint);
      for (const [path, record] of checkpoint.paths) this.addPath(path, { checkpoint, record });
      for (const [id, record] of checkpoint.files) {
        prepend(this.files, id, { checkpoint, record });
        if (record.before && record.elsewhere) this.sought.set(id, checkpoint);
      }
    }
    this.since = since;
    this.hardLinks = undefined;
  }

  /** With `force`, what is wanted is always the state at the checkpoint, whatever the host did since. */
  changes(selected: (path: BytePath) => boolean, force: boolean): Change[] {
    const paths = [...this.paths.keys(), ...this.otherNames().keys()].filter(selected).sort();
    return paths.flatMap((path) => this.changeAt(path, force) ?? []);
  }

  /** Those of `changes` that began in the oldest step. Each is worked out when it is asked for. */
  *changesInFirstStep(selected: (path: BytePath) => boolean, force: boolean): Generator<Change> {
    const { step } = this.since;
    const own = this.checkpoints.slice(
      this.checkpoints.findLastIndex(({ header }) => header.step !== step) + 1,
    );
    const paths = new Set(own.flatMap((checkpoint) => [...checkpoint.paths.keys()]));
    if (own.some(({ files }) => [...files.values()].some((file) => file.elsewhere))) {
      for (const path of this.otherNames().keys()) paths.add(path);
    }
    for (const path of paths) {
      const change = selected(path) && this.changeAt(path, force);
      if (change && change.first.step === step) yield change;
    }
  }

  /** Whether the yard has changed this path, and nobody else has. */
  explains(path: BytePath, found: Attributes): boolean {
    const steps = this.stepsAt(path);
    return (
      !!steps &&
      this.lastHostEdit(steps) === 0 &&
      this.isAsLeft(steps, stateOf(this.disk, path, found), found)
    );
  }

  private addPath(path: BytePath, step: Step<PathRecord>): void {
    prepend(this.paths, path, step);
    if (step.record.after.kind === "file") prepend(this.names, step.record.after.id, path);
  }

  private stepsAt(path: BytePath): Step<PathRecord>[] | undefined {
    return this.paths.get(path) ?? this.otherNames().get(path);
  }

  /** A write through one hard link changes the others, and only a search of the shares finds them. */
  private otherNames(): Map<BytePath, Step<PathRecord>[]> {
    if (this.hardLinks) return this.hardLinks;
    this.hardLinks = new Map();
    for (const share of this.sought.size > 0 ? this.shares : []) {
      for (const { name, attributes } of walkReachable(this.disk, share)) {
        const checkpoint = isFile(attributes) && !this.paths.has(name) && this.sought.get(idOf(attributes));
        if (!checkpoint) continue;
        const before: State = { kind: "file", id: idOf(attributes) };
        const ownership = this.journal.around.owners.get(attributes);
        this.hardLinks.set(name, [{ checkpoint, record: { before, after: before, ownership } }]);
        prepend(this.names, before.id, name);
      }
    }
    return this.hardLinks;
  }

  private changeAt(path: BytePath, force: boolean): Change | undefined {
    const steps = this.stepsAt(path) as Step<PathRecord>[];
    const from = force ? 0 : this.lastHostEdit(steps);
    const start = steps[from] as Step<PathRecord>;
    const end = steps.at(-1) as Step<PathRecord>;
    const { before } = start.record;
    const versions = before.kind === "file" ? this.versionsFrom(before.id, start) : [];
    const altered = versions.some(({ record }) => isAltered(record));
    if (sameState(before, end.record.after) && !altered) return undefined;

    const found = this.disk.stat(path);
    const now = stateOf(this.disk, path, found);
    const file = before.kind === "file" ? this.keptFile(before.id, versions) : undefined;
    if (file ? isFile(found) && isSameFile(file, path, found as Attributes) : sameState(before, now))
      return undefined;
    const hostEdit = this.isAsLeft(steps, now, found) ? (from > 0 ? "between" : undefined) : "later";
    const first = (steps[0] ?? start).checkpoint.header;
    const undo = end.checkpoint.header.undo;
    const undone = hostEdit === "later" && !!undo && undo.to >= this.since.id && undo.to <= first.id;
    if (undone && !force) return undefined;
    return { path, wanted: start.record, file, now, found, first, hostEdit, undone };
  }

  /** The index of the last step that found the path otherwise than the step before had left it, or 0. */
  private lastHostEdit(steps: Step<PathRecord>[]): number {
    // The steps are counted from the end, since `reachBack` adds to the start.
    let index = steps.length - 1 - (this.unbrokenSteps.get(steps) ?? 0);
    for (; index > 0; index--) {
      const [earlier, later] = [steps[index - 1], steps[index]] as [Step<PathRecord>, Step<PathRecord>];
      const { after } = earlier.record;
      if (!sameState(after, later.record.before)) break;
      if (after.kind === "file" && !this.isUnbroken(after.id, earlier.checkpoint, later.checkpoint)) break;
    }
    if (steps.length > 1) this.unbrokenSteps.set(steps, steps.length - 1 - index);
    // The admin has already chosen to undo over that edit, and over any before it.
    return steps[index]?.checkpoint.header.undo?.force ? 0 : index;
  }

  /** Whether each checkpoint from one to the other found the file as the one before had left it. */
  private isUnbroken(id: FileId, from: Checkpoint, to?: Checkpoint): boolean {
    const steps = (this.files.get(id) ?? []).filter(
      ({ checkpoint: { header } }) => header.id >= from.header.id && (!to || header.id <= to.header.id),
    );
    return steps.every((step, index) => index === 0 || follows(steps[index - 1], step));
  }

  private isAsLeft(steps: Step<PathRecord>[], now: State, found: Attributes | undefined): boolean {
    const { checkpoint, record } = steps.at(-1) as Step<PathRecord>;
    if (!sameState(record.after, now)) return false;
    if (now.kind !== "file" || !found) return true;
    const left = this.files.get(now.id)?.at(-1)?.record.after;
    return !!left && sameStamp(left, stampOf(found)) && this.isUnbroken(now.id, checkpoint);
  }

  /** A file's records, from the first that shows it as it was wanted under this name. */
  private versionsFrom(id: FileId, { checkpoint, record }: Step<PathRecord>): Step<FileRecord>[] {
    const steps = this.files.get(id) ?? [];
    let index = steps.findIndex((step) => step.checkpoint === checkpoint);
    if (!steps[index]?.record.before) {
      throw new PinfoldError(
        `The log of checkpoint ${checkpoint.header.id} is damaged.`,
        "Pick a later one from `pinfold checkpoint ls`.",
      );
    }
    // It may have been changed earlier under another name, where it need not have been guarded.
    while (!record.guarded && steps[index - 1]?.record.before && follows(steps[index - 1], steps[index]))
      index--;
    return steps.slice(index);
  }

  private keptFile(id: FileId, versions: Step<FileRecord>[]): KeptFile {
    const { checkpoint: first, record } = versions[0] as Step<FileRecord>;
    let left = record.before ?? record.after;
    const file = new KeptFile(id, left, first.header.id, this.journal.store, this.disk);
    for (const { checkpoint, record } of versions) {
      if (file.whole || !record.before || !sameBytes(left, record.before)) return file;
      for (const [index, block] of checkpoint.blocks.get(id) ?? []) {
        if (index < file.blockCount && !file.blocks.has(index))
          file.blocks.set(index, [checkpoint.header.id, block]);
      }
      if (record.gone) return file;
      left = record.after;
    }
    if (file.whole) return file;
    file.live = this.names.get(id)?.find((path) => {
      const found = this.disk.stat(path);
      return found && idOf(found) === id && sameBytes(left, stampOf(found));
    });
    return file;
  }
}

function follows(earlier: Step<FileRecord> | undefined, later: Step<FileRecord> | undefined): boolean {
  const before = later?.record.before;
  return !!earlier && !!before && !earlier.record.gone && sameStamp(earlier.record.after, before);
}

function isSameFile(file: KeptFile, path: BytePath, found: Attributes): boolean {
  const { size, mode } = stampOf(found);
  return size === file.stamp.size && mode === file.stamp.mode && file.available && file.matches(path);
}

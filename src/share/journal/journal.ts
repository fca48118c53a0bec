import { DAY_MS } from "../../host/duration.ts";
import { errorCode } from "../../host/errors.ts";
import { idOf } from "../identity.ts";
import { type BytePath, fsError } from "../tree.ts";
import { Checkpoint, type Header, JOURNAL_FORMAT } from "./checkpoint.ts";
import { eraseFolder } from "./erase.ts";
import { Recorder, type Surroundings, type Touch } from "./recorder.ts";
import { Store, type Usage } from "./store.ts";

export interface Limits {
  /** Bytes. */
  limit: number;
  days: number;
}

/** So many steps outlive the retention, for the user who comes back after a month. */
const STEPS_ALWAYS_KEPT = 20;
/** Within a step there is another checkpoint after each pause in the changes, or each long stretch. */
const PAUSE_MS = 30_000;
const STRETCH_MS = 600_000;
/** Bounds the memory of the checkpoint that is being written. */
const MAX_RECORDS = 100_000;
const ERASABLE_MS = 3_600_000;
/** Bounds the memory of an undo, which reads them all. About a million changed files. */
const MAX_RECORD_BYTES = 384 << 20;

type Purpose = Pick<Header, "command" | "name" | "undo">;

/**
 * Decides where one checkpoint ends and the next begins, and when old ones go. Nothing that the yard does
 * drops a checkpoint: when there is no room for an original, the change is refused.
 */
export class Journal {
  readonly store: Store;
  /** How many changes were refused for want of room. */
  refusals = 0;
  /** Paths that the admin lets an undo overwrite with no copy, if there is no room for one. */
  expendable = new Set<BytePath>();
  /** How many of them were. */
  givenUp = 0;
  private recorder?: Recorder;
  private purpose: Purpose = {};
  private step?: number;
  private lastChange = 0;

  constructor(
    folder: string,
    readonly around: Surroundings,
    public limits: Limits,
  ) {
    this.store = new Store(folder);
    const last = this.store.headers.at(-1);
    if (last && !last.counts) this.finishInterrupted(this.store.read(last));
  }

  get used(): Usage {
    const [closed, open] = [this.store.used, this.recorder?.used];
    return {
      records: closed.records + (open?.records ?? 0),
      originals: closed.originals + (open?.originals ?? 0),
    };
  }

  /** From 0 to 1, by whichever limit is nearer. */
  get fullness(): number {
    const { records, originals } = this.used;
    return Math.min(Math.max(records / MAX_RECORD_BYTES, originals / this.limits.limit), 1);
  }

  /** The checkpoint that is being written, if anything has changed since it began. */
  get current(): Checkpoint | undefined {
    return this.recorder?.checkpoint;
  }

  /** Ends the current step. The next appears on disk with its first change, or at once if it has a name. */
  beginStep(purpose: Purpose): void {
    this.closeCheckpoint();
    this.purpose = purpose;
    this.step = undefined;
    if (purpose.name !== undefined) this.openCheckpoint();
  }

  /** Runs an operation on the disk, having kept what it destroys. */
  record<Result>(touches: Touch[], operation: () => Result, creates = false): Result {
    const recorder = this.recorderFor(touches);
    if (!recorder.announce(touches, this.room()) && !this.announceWithNoCopy(recorder, touches)) {
      this.refusals++;
      throw fsError("EDQUOT", touches[0]?.path);
    }
    let created = false;
    try {
      const result = operation();
      created = creates;
      return result;
    } finally {
      this.lastChange = Date.now();
      recorder.report(touches, created);
    }
  }

  /** Whether the checkpoint that this touch will go into already has a record of its file. */
  isFollowing(touch: Touch): boolean {
    return !!touch.found && this.recorderFor([touch]).checkpoint.files.has(idOf(touch.found));
  }

  read(header: Header): Checkpoint {
    return this.current?.header === header ? this.current : this.store.read(header);
  }

  sync(): void {
    this.recorder?.sync();
  }

  dropExpired(): void {
    const { headers } = this.store;
    const oldest = Date.now() - this.limits.days * DAY_MS;
    if ((headers[0]?.time ?? oldest) >= oldest) return;
    // Only steps that the host began count, since the yard can make any number of the others.
    const begun = headers.filter(({ id, step, command, name }) => id === step && (command ?? name));
    const kept = begun.at(-STEPS_ALWAYS_KEPT)?.id ?? 0;
    // A checkpoint holds what was lost up to the next one, so it is as old as that one.
    const young = headers.findLast(({ time }) => time < oldest)?.step ?? 0;
    this.dropBefore(Math.min(kept, young));
  }

  /** Only the oldest can go: an earlier version of a large file is put together from later checkpoints. */
  dropBefore(id: number): number {
    if (this.current && this.current.header.id < id) this.beginStep({ command: this.purpose.command });
    const dropped = this.store.headers.filter((header) => header.id < id);
    for (const header of dropped) this.store.drop(header);
    return dropped.length;
  }

  /** Forgets what has happened in a folder in the last hour. */
  erase(folder: BytePath): void {
    this.closeCheckpoint();
    const { headers } = this.store;
    const start = headers.findLastIndex(({ time }) => time < Date.now() - ERASABLE_MS);
    for (const header of headers.slice(Math.max(start, 0))) {
      const checkpoint = this.store.read(header);
      if (eraseFolder(checkpoint, folder)) new Recorder(checkpoint, this.store, this.around).close();
    }
  }

  closeCheckpoint(): void {
    const { recorder } = this;
    if (!recorder) return;
    this.recorder = undefined;
    const { id } = recorder.checkpoint.header;
    recorder.close();
    const dropped = this.store.headers.at(-1)?.id !== id;
    if (dropped && this.step === id) this.step = undefined;
  }

  private finishInterrupted(checkpoint: Checkpoint): void {
    try {
      const recorder = new Recorder(checkpoint, this.store, this.around);
      recorder.recover();
      recorder.close();
    } catch (error) {
      // With no change under way the log is complete, and a full disk must not keep the user from making room.
      if (errorCode(error) !== "ENOSPC" || checkpoint.pending) throw error;
    }
  }

  private room(): Usage {
    // An undo must be able to set aside what the yard wrote, also when the yard has filled the journal.
    const scale = this.purpose.undo ? 2 : 1;
    const { records, originals } = this.used;
    return { records: scale * MAX_RECORD_BYTES - records, originals: scale * this.limits.limit - originals };
  }

  private announceWithNoCopy(recorder: Recorder, touches: Touch[]): boolean {
    if (!touches.every(({ path }) => this.expendable.has(path))) return false;
    for (const touch of touches) recorder.giveUp(touch);
    this.givenUp++;
    return recorder.announce(touches, this.room());
  }

  private recorderFor(touches: Touch[]): Recorder {
    const { recorder } = this;
    if (!recorder) return this.openCheckpoint();
    const { header, paths, files } = recorder.checkpoint;
    const now = Date.now();
    const due = now - Math.max(this.lastChange, header.time) > PAUSE_MS || now - header.time > STRETCH_MS;
    // Each checkpoint keeps its own copies, so those that nobody asked for get only half of the room.
    if (due && !this.purpose.undo && this.fullness < 1 / 2) {
      if (this.purpose.command === undefined) this.beginStep({});
      return this.openCheckpoint();
    }
    const full = Math.max(paths.size, files.size) >= MAX_RECORDS;
    // The host's version of a file is an original too, and a checkpoint holds one original a path.
    return full || touches.some((touch) => recorder.findsHostEdit(touch)) ? this.openCheckpoint() : recorder;
  }

  private openCheckpoint(): Recorder {
    this.closeCheckpoint();
    const id = (this.store.headers.at(-1)?.id ?? 0) + 1;
    const header = { format: JOURNAL_FORMAT, id, step: this.step ?? id, time: Date.now(), ...this.purpose };
    this.recorder = new Recorder(new Checkpoint(header), this.store, this.around);
    this.store.headers.push(header);
    this.step = header.step;
    this.purpose = { ...this.purpose, name: undefined };
    return this.recorder;
  }
}

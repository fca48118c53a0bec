import type { Config } from "../config/schema.ts";
import type { Channel } from "../link/channel.ts";
import type { Supervisor } from "../yard/client.ts";
import type { Yard } from "../yard/paths.ts";
import { approvedConfig } from "../yard/settings.ts";
import { layerCall } from "../yard/share-calls.ts";
import { type Place, Probes } from "./probes.ts";
import type { Report } from "./report.ts";
import { Scratch } from "./scratch.ts";

/** One run of the battery on a running yard: all that a check is given. */
export class Trial implements AsyncDisposable {
  /** The approved config. */
  readonly config: Config;
  readonly scratch: Scratch;
  private readonly probes: Probes;
  private readonly shared = new Map<unknown, Promise<unknown>>();
  private readonly cleanUps: (() => void)[] = [];
  private hasEnded = false;

  constructor(
    readonly yard: Yard,
    readonly supervisor: Supervisor,
  ) {
    this.config = approvedConfig(yard);
    this.scratch = new Scratch(yard);
    this.probes = new Probes(supervisor, yard.repository, () => this.settle());
  }

  get notices(): string[] {
    return this.probes.notices;
  }

  /** Runs guest/probes/NAME.sh, which sees all that the host has written. Throws unless it ran to its end. */
  probe(place: Place, name: string, ...args: string[]): Promise<Report> {
    return this.probes.run(place, name, args);
  }

  /** Keeps a place beside the other checks' probes, in the same container, while the host prepares. */
  probeWhenReady(place: Place, name: string, args: Promise<string[]>): Promise<Report> {
    return this.probes.run(place, name, args);
  }

  /** Does `work` once, however many checks need its result. */
  once<Result>(work: (trial: Trial) => Promise<Result>): Promise<Result> {
    if (!this.shared.has(work)) this.shared.set(work, work(this));
    return this.shared.get(work) as Promise<Result>;
  }

  /** Wait for this before planting what the guard holds or hides, or a command's end would announce it. */
  boxIsDone(): Promise<void> {
    return this.probes.boxIsDone();
  }

  /** Resolves when the yard sees all that the host has written, and the host all that the guard lets through. */
  async settle(): Promise<void> {
    await layerCall(this.yard, "review.status");
  }

  /**
   * Opens one of the supervisor's streams until the trial ends. Its first note says that it is in force.
   * Gives the list that later notes are added to.
   */
  hold<Note>(name: string, params?: unknown): Promise<Note[]> {
    const channel: Channel = this.supervisor.open(name, params);
    this.defer(() => channel.reset("the trial has ended"));
    const notes: Note[] = [];
    return new Promise((resolve, reject) => {
      channel.onClose = (reason) => reject(new Error(`${name} was refused: ${reason}`));
      channel.onNote = () => {
        channel.onNote = (note) => notes.push(note as Note);
        resolve(notes);
      };
    });
  }

  defer(cleanUp: () => void): void {
    // An interrupted trial's checks go on for a moment.
    if (this.hasEnded) cleanUp();
    else this.cleanUps.push(cleanUp);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.hasEnded = true;
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp();
    const paths = this.scratch.folders();
    try {
      if (paths.length > 0) await layerCall(this.yard, "review.discard", { paths });
    } finally {
      this.scratch.remove();
    }
    const left = this.scratch.folders();
    for (const folder of paths) {
      if (left.includes(folder))
        this.notices.push(`${folder} is kept, since the yard has put files of its own there.`);
      else await layerCall(this.yard, "journal.erase", { folder });
    }
  }
}

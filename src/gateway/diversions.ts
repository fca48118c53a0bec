import type { LogEntry } from "./log.ts";

const MAX_DIVERTED = 100;

/** Hands the denials that a check provokes on purpose to that check, in place of the log. */
export class Diversions {
  private readonly all = new Set<{ hosts: string[]; left: number; receive(entry: LogEntry): void }>();

  /** Gives a function that ends the diversion. */
  add(hosts: string[], receive: (entry: LogEntry) => void): () => void {
    const diversion = { hosts, receive, left: MAX_DIVERTED };
    this.all.add(diversion);
    return () => this.all.delete(diversion);
  }

  /** False when the entry belongs in the log, as does all that a guest adds past the limit. */
  take(entry: LogEntry): boolean {
    const takers = [...this.all].filter(({ hosts, left }) => left > 0 && hosts.includes(entry.host));
    for (const taker of takers) {
      taker.left--;
      taker.receive(entry);
    }
    return takers.length > 0;
  }
}

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage } from "../../host/errors.ts";
import type { PartContext } from "../../yard/part.ts";
import { keepScan, NOT_CLEANED, type Scan, withDismissals } from "./records.ts";

/** The first command goes first. */
const FIRST_SCAN_DELAY_MS = 5000;
const PATIENCE_MS = 60_000;

/** Runs a yard's scans one at a time. The first starts by itself, and its warning waits to be told. */
export class Scanner {
  private latest: Promise<unknown> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private failure: string | undefined;
  private isUntold = false;

  constructor(private readonly context: PartContext) {
    if (existsSync(context.yard.lastScan)) return;
    this.timer = setTimeout(() => this.enqueue("low"), FIRST_SCAN_DELAY_MS).unref();
  }

  /** The caller reports the result. */
  async scan(): Promise<Scan> {
    try {
      return await this.enqueue("normal");
    } finally {
      this.isUntold = false;
    }
  }

  /** Starts the first scan if it is still due, and gives it a while to end. */
  async firstWarnings(): Promise<string[]> {
    if (this.timer) this.enqueue("normal");
    const hasEnded = await Promise.race([
      this.latest.then(() => true),
      sleep(PATIENCE_MS, false, { ref: false }),
    ]);
    return hasEnded
      ? this.untoldWarnings()
      : ["The scan for secrets goes on. `pinfold status` will show what it finds."];
  }

  warnings(): string[] {
    if (this.failure) return [`The scan for secrets failed: ${this.failure}. Run \`pinfold verify\`.`];
    let count: number;
    try {
      count = withDismissals(this.context.yard).filter(({ dismissed }) => !dismissed).length;
    } catch (error) {
      // A damaged record must not fail a command, or `status`.
      return [errorMessage(error)];
    }
    if (count === 0) return [];
    const what = count === 1 ? "a secret" : `${count} secrets`;
    return [`The yard can read ${what} in the repository. ${NOT_CLEANED}: see \`pinfold verify findings\`.`];
  }

  untoldWarnings(): string[] {
    const lines = this.isUntold ? this.warnings() : [];
    this.isUntold = false;
    return lines;
  }

  private enqueue(priority: "normal" | "low"): Promise<Scan> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const scanning = this.latest.then(async () => {
      try {
        const scan = await (await import("./scan.ts")).scanForSecrets(this.context, priority);
        keepScan(this.context.yard, scan);
        this.failure = undefined;
        return scan;
      } catch (error) {
        this.failure = errorMessage(error);
        throw error;
      } finally {
        // A yard that stops mid-scan has a better reason to give.
        this.isUntold = !this.context.guest.isLost;
      }
    });
    this.latest = scanning.catch(() => {});
    return scanning;
  }
}

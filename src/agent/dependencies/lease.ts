const MAX_LEASE_MS = 50;
/** The kernel counts in ticks of this length, and rounds up. */
const TICK_MS = 4;
/** A lease lasts this fraction of the time for which the folder has been busy. */
const SHARE_OF_BUSY_TIME = 0.1;
/** A folder is busy while it is asked for again this soon. */
const BUSY_GAP_MS = 20;
/** On a slow machine a few questions take long, and a folder with so few names is emptied within a lease. */
const LEAST_QUESTIONS = 100;
const COOLING_RATE = 4;
const QUIET_MS = 1000;

/**
 * How long the kernel may go without asking about a dependency folder's name. Asking for every path makes an
 * install slow, and while it does not ask, removing the folder fails with EBUSY. So only a folder in constant
 * use gets a lease, too short to empty it in, and none while anything is being deleted from it.
 */
export class Lease {
  private busyMs = 0;
  private questions = 0;
  private lastAsked = 0;
  private lastGiven = 0;
  private quietUntil = 0;
  private subfolders = 0;

  /** @param countSubfolders Shows a deletion that walks no path from outside, as that of `rm -r`. */
  constructor(private readonly countSubfolders: () => number) {}

  /** In milliseconds. */
  next(now: number, deleting: boolean): number {
    const gap = now - this.lastAsked;
    const heat = gap <= this.lastGiven + BUSY_GAP_MS ? gap : -COOLING_RATE * (gap - this.lastGiven);
    this.busyMs = Math.min(Math.max(this.busyMs + heat, 0), MAX_LEASE_MS / SHARE_OF_BUSY_TIME);
    this.lastAsked = now;
    this.questions = this.busyMs > 0 ? this.questions + 1 : 0;
    const ticks = Math.floor((this.busyMs * SHARE_OF_BUSY_TIME) / TICK_MS);
    const earned = this.questions < LEAST_QUESTIONS ? 0 : ticks * TICK_MS;
    if (deleting || (earned > 0 && now >= this.quietUntil && this.isShrinking()))
      this.quietUntil = now + QUIET_MS;
    this.lastGiven = now < this.quietUntil ? 0 : earned;
    return this.lastGiven;
  }

  private isShrinking(): boolean {
    const before = this.subfolders;
    this.subfolders = this.countSubfolders();
    return this.subfolders < before || this.subfolders === 0;
  }
}

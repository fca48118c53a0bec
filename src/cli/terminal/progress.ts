import type { Progress } from "../../host/progress.ts";
import { escapeLine } from "../../host/text.ts";
import { notice } from "./output.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 120;
const CLEAR_LINE = "\r\x1b[K";

/** Work that is done sooner shows nothing. */
const PATIENCE_MS = 500;

const canRedraw = () => process.stderr.isTTY && process.env.TERM !== "dumb";

/** For work that is usually quick, and prints nothing meanwhile. Only a terminal is told that it takes longer. */
export async function whileBusy<Result>(title: string, work: Promise<Result>): Promise<Result> {
  using progress = new ProgressDisplay();
  const timer = canRedraw() ? setTimeout(() => progress.stage(title), PATIENCE_MS) : undefined;
  return await work.finally(() => clearTimeout(timer));
}

/** Shows the stages of `work`, and clears them away when it ends. */
export async function withProgress<Result>(work: (progress: Progress) => Promise<Result>): Promise<Result> {
  using progress = new ProgressDisplay();
  return await work(progress);
}

/** One line that is redrawn on a terminal, and a line for each stage anywhere else. */
export class ProgressDisplay implements Progress, Disposable {
  private readonly live = canRedraw();
  private readonly began = Date.now();
  private timer: NodeJS.Timeout | undefined;
  private title = "";

  stage(title: string): void {
    if (title === this.title) return;
    this.title = title;
    if (this.live) this.timer ??= setInterval(() => this.draw(), FRAME_MS).unref();
    else notice(title);
  }

  notice(text: string): void {
    if (this.timer) process.stderr.write(CLEAR_LINE);
    notice(text);
  }

  private draw(): void {
    const elapsed = Date.now() - this.began;
    const frame = FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length];
    const line = `${frame} ${Math.floor(elapsed / 1000)}s ${escapeLine(this.title)}`;
    process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }

  [Symbol.dispose](): void {
    if (!this.timer) return;
    clearInterval(this.timer);
    process.stderr.write(CLEAR_LINE);
  }
}

import { closeSync, constants, fsyncSync, ftruncateSync, openSync, writeSync } from "node:fs";
import { readIfPresent, writeAtomically } from "../host/files.ts";

const LINE_FEED = 0x0a;
/** A log is worth rewriting once it is this much larger than twice what the last rewrite left. */
const SLACK_BYTES = 1 << 20;

export const encodeLines = (lines: readonly unknown[]) =>
  Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));

/** The values in a file of JSON lines, up to the point where a crash cut it off. */
export function* readLines(path: string): Generator<unknown> {
  const bytes = readIfPresent(path) ?? Buffer.alloc(0);
  for (let start = 0, end = bytes.indexOf(LINE_FEED); end >= 0; end = bytes.indexOf(LINE_FEED, start)) {
    let value: unknown;
    try {
      value = JSON.parse(bytes.toString("utf8", start, end));
    } catch {
      return;
    }
    yield value;
    start = end + 1;
  }
}

/** A private file that grows at its end. An append that fails, as on a full disk, leaves nothing behind. */
export class AppendLog {
  private descriptor: number;
  private rewrittenSize: number;
  size: number;

  constructor(
    private readonly path: string,
    contents: Buffer,
  ) {
    this.descriptor = this.replace(contents);
    this.size = this.rewrittenSize = contents.length;
  }

  get bloated(): boolean {
    return this.size > 2 * this.rewrittenSize + SLACK_BYTES;
  }

  append(bytes: Buffer): void {
    try {
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(this.descriptor, bytes, done, bytes.length - done, this.size + done);
      }
    } catch (error) {
      ftruncateSync(this.descriptor, this.size);
      throw error;
    }
    this.size += bytes.length;
  }

  rewrite(contents: Buffer): void {
    const descriptor = this.replace(contents);
    this.close();
    this.descriptor = descriptor;
    this.size = this.rewrittenSize = contents.length;
  }

  sync(): void {
    fsyncSync(this.descriptor);
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private replace(contents: Buffer): number {
    if (contents.length === 0) return openSync(this.path, "w", constants.S_IRUSR | constants.S_IWUSR);
    writeAtomically(this.path, contents);
    return openSync(this.path, "r+");
  }
}

import { checkFormat } from "../../host/files.ts";
import { AppendLog, encodeLines, readLines } from "../append-log.ts";

const FORMAT = 1;

export type Update<Value> = [key: string, value: Value | null];

/**
 * A map that is kept in a file: a line with the format, then one line for each group of updates.
 * A kill can only cut the last line short, and then that whole group has not happened.
 */
export class LoggedMap<Value> {
  private readonly values = new Map<string, Value>();
  private log: AppendLog | undefined;

  constructor(private readonly file: string) {
    const [header, ...groups] = [...readLines(file)] as [{ format?: unknown }?, ...Update<Value>[][]];
    if (header !== undefined) checkFormat(file, header?.format, FORMAT);
    for (const group of groups) this.apply(group);
  }

  get current(): ReadonlyMap<string, Value> {
    return this.values;
  }

  update(group: Update<Value>[]): void {
    this.log ??= new AppendLog(this.file, this.encode());
    if (this.log.bloated) this.log.rewrite(this.encode());
    this.log.append(encodeLines([group]));
    this.apply(group);
  }

  close(): void {
    this.log?.close();
    this.log = undefined;
  }

  private apply(group: Update<Value>[]): void {
    for (const [key, value] of group) {
      if (value === null) this.values.delete(key);
      else this.values.set(key, value);
    }
  }

  private encode(): Buffer {
    return encodeLines([{ format: FORMAT }, [...this.values]]);
  }
}

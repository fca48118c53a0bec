import { clip, control } from "./check.ts";

const MAX_COMPLAINT_LENGTH = 300;

/** What one probe said, as keys and values. All of it is the VM's word. */
export class Report {
  constructor(private readonly pairs: [key: string, value: string][]) {}

  all(key: string): string[] {
    return this.pairs.filter(([said]) => said === key).map(([, value]) => value);
  }

  /** Throws if the probe did not say it exactly once. */
  one(key: string): string {
    const [value, ...more] = this.all(key);
    control(value !== undefined && more.length === 0, `the probe did not report its ${key}`);
    return value;
  }

  lines(key: string): string[] {
    return this.one(key).split("\n").filter(Boolean);
  }
}

/**
 * Probes print keys and values, each ended by a NUL, between `begin TAG` and `end TAG`. Throws unless the
 * probe with this tag ran to its end.
 */
export function readReport({ stdout, stderr }: { stdout: string; stderr: string }, tag: string): Report {
  const [, rest = ""] = stdout.split(`begin\0${tag}\0`, 2);
  const end = rest.indexOf(`end\0${tag}\0`);
  const complaint = clip(stderr.trim(), MAX_COMPLAINT_LENGTH) || "it printed no error";
  control(end >= 0, `the probe did not run to its end: ${complaint}`);
  const words = rest.slice(0, end).split("\0");
  const pairs: [string, string][] = [];
  for (let at = 0; at + 2 < words.length; at += 2) pairs.push([words[at] ?? "", words[at + 1] ?? ""]);
  return new Report(pairs);
}

import { readFileSync } from "node:fs";

/** A zombie counts as ended: a container's first process may never reap it. */
export function isRunning(pid: number): boolean {
  try {
    return !/^\d+ \(.*\) Z/s.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

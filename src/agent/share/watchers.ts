import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** A process may end, or close the descriptor, at any moment. */
function orElse<Result>(look: () => Result, otherwise: Result): Result {
  try {
    return look();
  } catch {
    return otherwise;
  }
}

/** Whether any process has an inotify or fanotify mark on the file system with this device number. */
export function isWatched(device: number): boolean {
  const mark = ` sdev:${device.toString(16)} `;
  const watches = (pid: string, fd: string) =>
    /^anon_inode:.*notify/.test(readlinkSync(`/proc/${pid}/fd/${fd}`)) &&
    readFileSync(`/proc/${pid}/fdinfo/${fd}`, "latin1").includes(mark);
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .some((pid) =>
      orElse(() => readdirSync(`/proc/${pid}/fd`), []).some((fd) => orElse(() => watches(pid, fd), false)),
    );
}

import { readFileSync } from "node:fs";
import { libc } from "../system/libc.ts";

/** Finds out what the thread that waits for a LOOKUP is doing, which the request does not say. */

const open = libc.func("int open(const char *path, int flags)");
const pread = libc.func("long pread(int fd, void *into, size_t count, long offset)");
const close = libc.func("int close(int fd)");
const usleep = libc.func("int usleep(uint microseconds)");

/** unlink, rmdir and unlinkat; rename, renameat and renameat2. arm64 has only the later ones. */
const [DELETES, RENAMES] =
  process.arch === "arm64"
    ? [[35], [38, 276]]
    : [
        [87, 84, 263],
        [82, 264, 316],
      ];
const O_CLOEXEC = 0o2000000;
const OPEN_FILES = 16;
const RUNNING = "r".charCodeAt(0);
const ATTEMPTS = 50;
const PAUSE_MICROSECONDS = 20;
const MAX_DOUBLINGS = 8;
/** The kernel looks up the last name of an rmdir or a rename with the first of these, and no other name. */
const LAST_NAME = /lookup_one_qstr_excl.*do_(?:rmdir|renameat2)/s;

const files = new Map<number, number>();
const line = Buffer.alloc(128);

function readSyscall(thread: number): number {
  const length: number = pread(files.get(thread) ?? -1, line, line.length, 0);
  if (length > 0) return length;
  if (files.has(thread) || files.size >= OPEN_FILES) {
    for (const file of files.values()) close(file);
    files.clear();
  }
  const file: number = open(`/proc/${thread}/syscall`, O_CLOEXEC);
  if (file >= 0) files.set(thread, file);
  return pread(file, line, line.length, 0);
}

function syscallOf(thread: number): "delete" | "rename" | "other" {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const length = readSyscall(thread);
    if (length <= 0) return "other";
    if (line[0] !== RUNNING) {
      const number = Number.parseInt(line.toString("latin1", 0, length), 10);
      if (DELETES.includes(number)) return "delete";
      return RENAMES.includes(number) ? "rename" : "other";
    }
    // It has sent the request and is not asleep yet.
    usleep(PAUSE_MICROSECONDS << Math.min(attempt, MAX_DOUBLINGS));
  }
  return "rename";
}

function isAtLastName(thread: number): boolean {
  try {
    return LAST_NAME.test(readFileSync(`/proc/${thread}/stack`, "latin1"));
  } catch {
    // The thread was killed.
    return false;
  }
}

/** Whether the thread is removing or renaming the very name that it looks up, or deleting something below it. */
export function purposeOf(thread: number): "remove" | "delete-below" | "other" {
  const syscall = syscallOf(thread);
  if (syscall === "other") return "other";
  if (isAtLastName(thread)) return "remove";
  return syscall === "delete" ? "delete-below" : "other";
}

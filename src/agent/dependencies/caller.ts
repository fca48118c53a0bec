import { readFileSync } from "node:fs";
import { libc } from "../system/libc.ts";

/** Finds out what the thread that waits for a LOOKUP is doing, which the request does not say. */

const open = libc.func("int open(const char *path, int flags)");
const pread = libc.func("long pread(int fd, void *into, size_t count, long offset)");
const close = libc.func("int close(int fd)");
const usleep = libc.func("int usleep(uint microseconds)");

const SYSCALLS =
  process.arch === "arm64"
    ? { unlinkat: 35, removals: [38, 276] }
    : { unlinkat: 263, removals: [82, 84, 264, 316] };
const AT_REMOVEDIR = "0x200";
const O_CLOEXEC = 0o2000000;
const OPEN_FILES = 16;
const RUNNING = "r".charCodeAt(0);
const ATTEMPTS = 50;
const PAUSE_MICROSECONDS = 20;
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

function mayBeRemoving(thread: number): boolean {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const length = readSyscall(thread);
    if (length <= 0) return false;
    if (line[0] !== RUNNING) {
      const text = line.toString("latin1", 0, length);
      const number = Number.parseInt(text, 10);
      return number === SYSCALLS.unlinkat
        ? text.split(" ")[3] === AT_REMOVEDIR
        : SYSCALLS.removals.includes(number);
    }
    // It has sent the request and is not asleep yet.
    usleep(PAUSE_MICROSECONDS << Math.min(attempt, 8));
  }
  return true;
}

/** Whether the name being looked up is itself what the thread is removing or renaming. */
export function isRemovingIt(thread: number): boolean {
  if (!mayBeRemoving(thread)) return false;
  try {
    return LAST_NAME.test(readFileSync(`/proc/${thread}/stack`, "latin1"));
  } catch {
    // The thread was killed.
    return false;
  }
}

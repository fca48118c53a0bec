import { closeSync, constants } from "node:fs";
import { REPLAY_GID, type Replay, type ReplayPlace } from "../../link/share.ts";
import { libc } from "../system/libc.ts";
import type { KernelCache } from "./kernel-cache.ts";
import { cString, O_PATH, openBelow } from "./mounts.ts";

const setfsgid = libc.func("int setfsgid(uint gid)");
const mkdirat = libc.func("int mkdirat(int folder, const void *name, uint mode)");
const mknodat = libc.func("int mknodat(int folder, const void *name, uint mode, uint64_t device)");
const unlinkat = libc.func("int unlinkat(int folder, const void *name, int flags)");
const renameat = libc.func("int renameat(int from, const void *fromName, int to, const void *toName)");
const utimensat = libc.func("int utimensat(int fd, const char *path, const void *times, int flags)");

const { O_WRONLY, O_NONBLOCK, O_NOFOLLOW, O_DIRECTORY, S_IFREG } = constants;
const AT_REMOVEDIR = 0x200;
const AT_EMPTY_PATH = 0x1000;
const UTIME_NOW = (1n << 30n) - 1n;
const UTIME_OMIT = (1n << 30n) - 2n;
/** The kernel reports a change of the modification time alone as a write, and of both times as IN_ATTRIB. */
const TIMES = {
  write: new BigInt64Array([0n, UTIME_OMIT, 0n, UTIME_NOW]),
  touch: new BigInt64Array([0n, UTIME_NOW, 0n, UTIME_NOW]),
};
/** Another process may look a name up just after it is expired, and the kernel then acts on the truth. */
const ATTEMPTS = 3;

function withOpen(fd: number, use: (fd: number) => boolean): boolean {
  if (fd < 0) return false;
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Repeats the host's changes through the mount, so that the kernel raises events for them. */
export class Replayer {
  constructor(
    private readonly roots: number[],
    private readonly cache: KernelCache,
  ) {}

  replayAll(replays: Replay[]): void {
    for (const [index, replay] of replays.entries()) {
      // This changes only the calling thread.
      setfsgid(REPLAY_GID + index);
      if (setfsgid(REPLAY_GID + index) >>> 0 !== REPLAY_GID + index)
        throw new Error("a replay could not be marked");
      let done = false;
      for (let attempt = 0; attempt < ATTEMPTS && !done; attempt++) done = this.replay(replay);
      if (!done && replay.kind === "create") this.replay({ ...replay, kind: "touch" });
      setfsgid(0);
      if (replay.isFolder) this.lookAgain(replay.kind === "rename" ? replay.to : replay.at);
    }
  }

  private replay(replay: Replay): boolean {
    const { kind, isFolder, at } = replay;
    const name = cString(at.name);
    return this.inFolder(at, (folder) => {
      if (kind === "write" || kind === "touch") return this.touch(folder, at.name, kind);
      this.cache.expire(at.node, at.name);
      if (replay.kind === "rename") {
        return this.inFolder(replay.to, (to) => renameat(folder, name, to, cString(replay.to.name)) === 0);
      }
      if (kind === "remove") return unlinkat(folder, name, isFolder ? AT_REMOVEDIR : 0) === 0;
      return (isFolder ? mkdirat(folder, name, 0) : mknodat(folder, name, S_IFREG, 0)) === 0;
    });
  }

  private touch(folder: number, name: string, kind: "write" | "touch"): boolean {
    const setTimes = (file: number) => utimensat(file, "", TIMES[kind], AT_EMPTY_PATH) === 0;
    // Closing a file that was open for writing is what raises IN_CLOSE_WRITE.
    if (kind === "write" && withOpen(openBelow(folder, name, O_WRONLY | O_NONBLOCK), setTimes)) return true;
    return withOpen(openBelow(folder, name, O_PATH | O_NOFOLLOW), setTimes);
  }

  /** Until a folder is found under its name again, a process that is in it has no working directory. */
  private lookAgain({ share, folder, name }: ReplayPlace): void {
    withOpen(openBelow(this.roots[share] ?? -1, `.${folder}/${name}`, O_PATH), () => true);
  }

  private inFolder({ share, folder }: ReplayPlace, use: (folder: number) => boolean): boolean {
    return withOpen(openBelow(this.roots[share] ?? -1, `.${folder}`, O_PATH | O_DIRECTORY), use);
  }
}

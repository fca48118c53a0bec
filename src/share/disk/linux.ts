import { closeSync, constants } from "node:fs";
import koffi from "koffi";
import { errnoName } from "../errno.ts";
import { type Attributes, type BytePath, fsError } from "../tree.ts";

/** The Linux calls that the disk tree needs and Node lacks. */

export const libc = koffi.load("libc.so.6");
const openat2 = libc.func("long syscall(long number, long folder, void *path, void *how, size_t size)");
const statx = libc.func("int statx(int folder, void *path, int flags, uint mask, void *into)");
const mkdirat = libc.func("int mkdirat(int folder, void *name, uint mode)");
const mknodat = libc.func("int mknodat(int folder, void *name, uint mode, uint64_t device)");
const symlinkat = libc.func("int symlinkat(void *target, int folder, void *name)");
const linkat = libc.func("int linkat(int from, void *fromName, int to, void *toName, int flags)");
const renameat2 = libc.func("int renameat2(int from, void *fromName, int to, void *toName, uint flags)");
const unlinkat = libc.func("int unlinkat(int folder, void *name, int flags)");
const readlinkat = libc.func("long readlinkat(int folder, void *name, void *into, size_t size)");
const utimensat = libc.func("int utimensat(int folder, void *path, void *times, int flags)");

const SYS_OPENAT2 = 437;
const AT_FDCWD = -100;
const AT_SYMLINK_NOFOLLOW = 0x100;
const AT_REMOVEDIR = 0x200;
const AT_SYMLINK_FOLLOW = 0x400;
const AT_EMPTY_PATH = 0x1000;
const O_CLOEXEC = 0o2000000;
const O_PATH = 0o10000000;
const RESOLVE_NO_SYMLINKS = 0x04n;
const RENAME_NOREPLACE = 1;
const STATX_BASIC_STATS = 0x7ff;
const STATX_BTIME = 0x800;
const UTIME_OMIT = (1n << 30n) - 2n;
const PATH_MAX = 4096;
const SECOND_NS = 1_000_000_000n;

const STATX_BYTES = 256;
const Statx = {
  nlink: 16,
  mode: 28,
  ino: 32,
  size: 40,
  blocks: 48,
  atime: 64,
  btime: 80,
  ctime: 96,
  mtime: 112,
  dev: 136,
};
const NANOSECONDS_OFFSET = 8;

const cString = (bytes: BytePath) => Buffer.from(`${bytes}\0`, "latin1");
const NO_NAME = cString("");
const lastError = () => errnoName(koffi.errno());

function check(result: number, path: BytePath): number {
  if (result < 0) throw fsError(lastError(), path);
  return result;
}

const how = new BigUint64Array([0n, 0n, RESOLVE_NO_SYMLINKS]);

/** The kernel refuses a link in any part of the path, in the same step as it opens it. */
function openLiterally(path: BytePath, flags: number, mode = 0): number {
  how[0] = BigInt(flags | O_CLOEXEC | constants.O_NOFOLLOW);
  how[1] = BigInt(mode);
  return openat2(SYS_OPENAT2, AT_FDCWD, cString(path), how, how.byteLength);
}

export function createFile(path: BytePath, mode: number): number {
  return check(openLiterally(path, constants.O_RDWR | constants.O_CREAT | constants.O_EXCL, mode), path);
}

/**
 * Gives `use` a descriptor that pins whatever has that name without opening it, so that a FIFO cannot
 * block and a link is not followed. Calls `absent` when there is no such thing.
 */
export function pinned<Result>(path: BytePath, use: (pin: number) => Result, absent?: () => Result): Result {
  const pin = openLiterally(path, O_PATH);
  if (pin < 0) {
    const code = lastError();
    if (absent && (code === "ENOENT" || code === "ENOTDIR" || code === "ELOOP")) return absent();
    throw fsError(code, path);
  }
  try {
    return use(pin);
  } finally {
    closeSync(pin);
  }
}

/** A path that leads to the pinned thing itself, whatever has become of its name. */
export const pathOfPin = (pin: number) => `/proc/self/fd/${pin}`;

const found = new DataView(new ArrayBuffer(STATX_BYTES));
const timeAt = (at: number) =>
  found.getBigInt64(at, true) * SECOND_NS + BigInt(found.getUint32(at + NANOSECONDS_OFFSET, true));

/** Of `name` in a pinned folder, or with no name of the descriptor itself. Undefined if it is gone. */
export function attributesAt(pin: number, name: BytePath, uid: bigint, gid: bigint): Attributes | undefined {
  const flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
  if (statx(pin, name ? cString(name) : NO_NAME, flags, STATX_BASIC_STATS | STATX_BTIME, found.buffer) < 0) {
    const code = lastError();
    if (code === "ENOENT") return undefined;
    throw fsError(code, name);
  }
  return {
    dev: found.getBigUint64(Statx.dev, true),
    ino: found.getBigUint64(Statx.ino, true),
    mode: BigInt(found.getUint16(Statx.mode, true)),
    nlink: BigInt(found.getUint32(Statx.nlink, true)),
    uid,
    gid,
    size: found.getBigUint64(Statx.size, true),
    blocks: found.getBigUint64(Statx.blocks, true),
    atimeNs: timeAt(Statx.atime),
    mtimeNs: timeAt(Statx.mtime),
    ctimeNs: timeAt(Statx.ctime),
    birthtimeNs: timeAt(Statx.btime),
  };
}

export function readPinnedLink(pin: number): BytePath {
  const target = Buffer.allocUnsafe(PATH_MAX);
  return target.toString("latin1", 0, check(readlinkat(pin, NO_NAME, target, PATH_MAX), "a link"));
}

function timespec(time: bigint | undefined): bigint[] {
  if (time === undefined) return [0n, UTIME_OMIT];
  const nanoseconds = ((time % SECOND_NS) + SECOND_NS) % SECOND_NS;
  return [(time - nanoseconds) / SECOND_NS, nanoseconds];
}

/** Node's own call rounds to microseconds, and git compares nanoseconds. */
export function setTimes(pin: number, atimeNs: bigint | undefined, mtimeNs: bigint | undefined): void {
  const times = new BigInt64Array([...timespec(atimeNs), ...timespec(mtimeNs)]);
  check(utimensat(AT_FDCWD, cString(pathOfPin(pin)), times, 0), "a file's times");
}

/** One name in a pinned folder. */
export type Place = readonly [folder: number, name: BytePath];

export function makeFolderAt([folder, name]: Place, mode: number): void {
  check(mkdirat(folder, cString(name), mode), name);
}

export function makeSpecialAt([folder, name]: Place, mode: number): void {
  check(mknodat(folder, cString(name), mode, 0), name);
}

export function makeLinkAt([folder, name]: Place, target: BytePath): void {
  check(symlinkat(cString(target), folder, cString(name)), name);
}

export function hardLinkAt([folder, name]: Place, pin: number): void {
  check(linkat(AT_FDCWD, cString(pathOfPin(pin)), folder, cString(name), AT_SYMLINK_FOLLOW), name);
}

export function renameAt([from, fromName]: Place, [to, toName]: Place, replace: boolean): void {
  check(renameat2(from, cString(fromName), to, cString(toName), replace ? 0 : RENAME_NOREPLACE), fromName);
}

export function removeAt([folder, name]: Place, what: "file" | "folder"): void {
  check(unlinkat(folder, cString(name), what === "folder" ? AT_REMOVEDIR : 0), name);
}

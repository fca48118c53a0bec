import { constants, fstatSync, mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { checked, libc } from "../system/libc.ts";

const mount = checked(
  "int mount(const char *source, const void *target, const char *type, ulong flags, const char *data)",
);
const unmount = checked("int umount2(const char *target, int flags)");
const openat2 = libc.func(
  "long syscall(long number, long folder, const void *path, const void *how, size_t size)",
);

const Mount = { noSetuid: 2, noDevices: 4, noAccessTimes: 1024, bind: 4096 };
const UNMOUNT_LAZILY = 2;
const SYS_OPENAT2 = 437;
const AT_FDCWD = -100;
export const O_PATH = 0o10000000;
const Resolve = { oneMount: 1, noLinks: 4 };
const READAHEAD_KILOBYTES = 1024;

/** The whole file system is mounted here only for as long as it takes to bind each share. */
const STAGE = "/run/pinfold-shares";

export const cString = (bytes: string) => Buffer.from(`${bytes}\0`, "latin1");

function open(folder: number, path: string, flags: number, resolve: number): number {
  const how = new BigUint64Array([BigInt(flags), 0n, BigInt(resolve)]);
  return openat2(SYS_OPENAT2, folder, cString(path), how, how.byteLength);
}

/**
 * Opens a path under a folder of a share, or returns -1. This runs as root and containers write the
 * shares, so it follows no link and enters no other mount.
 */
export const openBelow = (folder: number, path: string, flags: number) =>
  open(folder, path, flags, Resolve.oneMount | Resolve.noLinks);

/**
 * One FUSE connection serves every share, so that the relay has one thing to wait for.
 * Returns a descriptor of each share's root.
 */
export function mountShares(device: number, paths: string[], startRelay: () => void): number[] {
  mkdirSync(STAGE, { recursive: true });
  // Without default_permissions the kernel checks no owner or mode, so any container's user may write.
  const options = `fd=${device},rootmode=${constants.S_IFDIR.toString(8)},user_id=0,group_id=0,allow_other`;
  mount(
    "pinfold",
    cString(STAGE),
    "fuse.pinfold",
    Mount.noSetuid | Mount.noDevices | Mount.noAccessTimes,
    options,
  );
  startRelay();
  const roots = paths.map((path, index) => {
    mkdirSync(Buffer.from(path, "latin1"), { recursive: true, mode: 0o755 });
    mount(`${STAGE}/${index}`, cString(path), null, Mount.bind, null);
    const root = open(AT_FDCWD, path, O_PATH, Resolve.noLinks);
    if (root < 0) throw new Error(`${Buffer.from(path, "latin1")} leads through a link in the VM`);
    return root;
  });
  writeFileSync(`/sys/class/bdi/0:${deviceNumberOf(roots[0] ?? -1)}/read_ahead_kb`, `${READAHEAD_KILOBYTES}`);
  unmount(STAGE, UNMOUNT_LAZILY);
  rmdirSync(STAGE);
  return roots;
}

/** The major number of a file system with no device is 0, and `stat` gives the minor in two parts. */
export function deviceNumberOf(root: number): number {
  const { dev } = fstatSync(root);
  return (dev & 0xff) | ((dev >>> 12) & ~0xff);
}

import { closeSync, mkdirSync, readlinkSync, statSync } from "node:fs";
import type { BoxImage, GuestFile } from "../../link/control.ts";
import type { ExecRequest } from "../../link/exec.ts";
import { ENGINE_UID } from "../../link/guest-layout.ts";
import { BOX_BASE, BOX_SHARES_FILE } from "../../link/stack.ts";
import { checked, libc } from "../system/libc.ts";
import { type Child, O_CLOEXEC, spawn } from "../system/spawn.ts";
import { environmentOf, startBoxContainer, stopBoxContainer } from "./box-container.ts";
import { launcher } from "./commands.ts";
import { writeFile } from "./files.ts";
import { inNamespaceOf, openCgroupOf, withEngineAccess } from "./namespaces.ts";

const AT_FDCWD = -100;
const AT_EMPTY_PATH = 0x1000;
const AT_RECURSIVE = 0x8000;
const OPEN_TREE_CLONE = 1;
const MOVE_MOUNT_F_EMPTY_PATH = 4;
const MOVE_MOUNT_T_SYMLINKS = 0x10;
const MS_SLAVE = 1n << 19n;
const POLLIN = 1;
const NAMESPACES = { user: "user", mount: "mnt", uts: "uts", ipc: "ipc", cgroup: "cgroup" };

const pidfdOpen = checked("int pidfd_open(int pid, int flags)");
const openTree = checked("int open_tree(int folder, const char *path, int flags)");
const mountSetattr = checked(
  "int mount_setattr(int fd, const char *path, int flags, void *change, size_t size)",
);
const moveMount = checked(
  "int move_mount(int from, const char *fromPath, int to, const char *toPath, int flags)",
);
const poll = libc.func("int poll(void *fds, unsigned long count, int timeout)");

/** Gives what follows it a mount namespace of its own, with `file` as /etc/hosts. */
function withHosts(file: string): string[] {
  const busybox = `${BOX_BASE}/usr/bin/busybox`;
  const script = 'mount --bind "$0" /etc/hosts && exec "$@"';
  return [busybox, "unshare", "--mount", "--propagation=slave", busybox, "sh", "-c", script, file];
}

/** The running box. Commands enter it directly, which takes a fraction of the time of `podman exec`. */
export class Box {
  private readonly pidfd: number;
  private readonly cgroup: number;
  private released = false;

  constructor(
    private readonly pid: number,
    private readonly environment: Record<string, string>,
  ) {
    this.pidfd = pidfdOpen(pid, 0);
    // The pid came from a file that the engine's user can write.
    const isRootless = readlinkSync(`/proc/${pid}/ns/user`) !== readlinkSync("/proc/self/ns/user");
    if (!isRootless || statSync(`/proc/${pid}`).uid !== ENGINE_UID)
      throw new Error("the box is not the engine's");
    this.cgroup = openCgroupOf(pid);
  }

  get alive(): boolean {
    return !this.released && poll(Int32Array.of(this.pidfd, POLLIN), 1, 0) === 0;
  }

  /** Runs `work` with the box's files at their paths, and with no more rights than the box has. */
  inside<Result>(work: () => Result): Result {
    return inNamespaceOf(this.pidfd, "mnt", () => withEngineAccess(work));
  }

  spawn(request: ExecRequest, stdio: number[], terminal?: number): Child {
    // Not by --target: nsenter starts among the box's processes, where that number may be another's.
    const enter = Object.entries(NAMESPACES).map(
      ([option, file]) => `--${option}=/proc/${this.pid}/ns/${file}`,
    );
    const command = [
      ...(request.hostsFile ? withHosts(request.hostsFile) : []),
      ...launcher({ ...request, env: { ...this.environment, ...request.env } }),
    ];
    // nsenter would fork to enter the pid namespace, and the fork would stand between us and the command.
    return inNamespaceOf(this.pidfd, "pid", () =>
      spawn(["/usr/bin/nsenter", ...enter, "--", ...command], stdio, terminal, this.cgroup),
    );
  }

  /** Shows a folder of the VM at the same path. Later mounts under it follow. */
  bind(path: string): void {
    const tree = openTree(AT_FDCWD, path, OPEN_TREE_CLONE | AT_RECURSIVE | O_CLOEXEC);
    try {
      const change = BigUint64Array.of(0n, 0n, MS_SLAVE, 0n);
      mountSetattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, change, change.byteLength);
      this.inside(() => {
        mkdirSync(path, { recursive: true });
        moveMount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS);
      });
    } finally {
      closeSync(tree);
    }
  }

  release(): void {
    this.released = true;
    closeSync(this.pidfd);
    closeSync(this.cgroup);
  }
}

let shares: string[] = [];
let image: BoxImage | undefined;
/** What the host has put in the box, by path. A box that starts later gets it too. */
const boxFiles = new Map<string, string>();
let current: Box | undefined;
let starting: Promise<Box> | undefined;

/** The box, which is started again if somebody has stopped or removed it. */
export async function runningBox(): Promise<Box> {
  if (!starting && current?.alive) return current;
  return starting ?? replaceBox(async () => {});
}

export async function showShares(paths: string[]): Promise<void> {
  await writeFiles([{ where: "box", path: BOX_SHARES_FILE, contents: JSON.stringify(paths) }]);
  const box = await runningBox();
  shares = paths;
  for (const share of shares) box.bind(share);
}

export async function writeFiles(files: GuestFile[]): Promise<void> {
  for (const { where, path, contents } of files) {
    if (where === "box") {
      (await runningBox()).inside(() => writeFile(path, contents));
      boxFiles.set(path, contents);
    } else writeFile(path, contents);
  }
}

/** @param wanted Undefined for the default box. */
export async function useBox(wanted?: BoxImage): Promise<void> {
  await starting?.catch(() => {});
  if (wanted?.id === image?.id) return;
  await replaceBox(async () => {
    await stopBoxContainer(image);
    image = wanted;
  });
}

function replaceBox(prepare: () => Promise<void>): Promise<Box> {
  starting = prepare()
    .then(startBox)
    .finally(() => {
      starting = undefined;
    });
  return starting;
}

async function startBox(): Promise<Box> {
  current?.release();
  current = undefined;
  const box = new Box(await startBoxContainer(image), environmentOf(image));
  for (const share of shares) box.bind(share);
  for (const [path, contents] of boxFiles) box.inside(() => writeFile(path, contents));
  current = box;
  return box;
}

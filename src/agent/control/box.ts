import { closeSync, mkdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import type { ExecRequest } from "../../link/exec.ts";
import { BOX_NAME, ENGINE_SOCKET, ENGINE_UID } from "../../link/guest-layout.ts";
import { checked, libc } from "../system/libc.ts";
import { type Child, O_CLOEXEC, spawn } from "../system/spawn.ts";
import { asEngineUser, launcher, runAs, SYSTEM_PATH } from "./commands.ts";
import { inNamespaceOf, openCgroupOf, withEngineAccess } from "./namespaces.ts";

const ROOT = "/run/pinfold/box";
const PID_FILE = `/run/user/${ENGINE_UID}/box.pid`;
const SOCKET_IN_BOX = "/run/docker.sock";

const ENVIRONMENT = {
  PATH: SYSTEM_PATH,
  HOME: "/root",
  USER: "root",
  SHELL: "/bin/bash",
  LANG: "C.UTF-8",
  CONTAINER_HOST: `unix://${SOCKET_IN_BOX}`,
};

const AT_FDCWD = -100;
const AT_EMPTY_PATH = 0x1000;
const AT_RECURSIVE = 0x8000;
const OPEN_TREE_CLONE = 1;
const MOVE_MOUNT_F_EMPTY_PATH = 4;
const MOVE_MOUNT_T_SYMLINKS = 0x10;
const MS_SLAVE = 1n << 19n;
const POLLIN = 1;

const pidfdOpen = checked("int pidfd_open(int pid, int flags)");
const openTree = checked("int open_tree(int folder, const char *path, int flags)");
const mountSetattr = checked(
  "int mount_setattr(int fd, const char *path, int flags, void *change, size_t size)",
);
const moveMount = checked(
  "int move_mount(int from, const char *fromPath, int to, const char *toPath, int flags)",
);
const poll = libc.func("int poll(void *fds, unsigned long count, int timeout)");

/** The running box. Commands enter it directly, which takes a fraction of the time of `podman exec`. */
export class Box {
  private readonly pidfd: number;
  private readonly cgroup: number;

  constructor(private readonly pid: number) {
    this.pidfd = pidfdOpen(pid, 0);
    // The pid came from a file that the engine's user can write.
    const isRootless = readlinkSync(`/proc/${pid}/ns/user`) !== readlinkSync("/proc/self/ns/user");
    if (!isRootless || statSync(`/proc/${pid}`).uid !== ENGINE_UID)
      throw new Error("the box is not the engine's");
    this.cgroup = openCgroupOf(pid);
  }

  get alive(): boolean {
    return poll(Int32Array.of(this.pidfd, POLLIN), 1, 0) === 0;
  }

  /** Runs `work` with the box's files at their paths, and with no more rights than the box has. */
  inside<Result>(work: () => Result): Result {
    return inNamespaceOf(this.pidfd, "mnt", () => withEngineAccess(work));
  }

  spawn(request: ExecRequest, stdio: number[], terminal?: number): Child {
    const enter = ["--target", String(this.pid), "--user", "--mount", "--uts", "--ipc", "--cgroup"];
    const command = launcher({ ...request, env: { ...ENVIRONMENT, ...request.env } });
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
    closeSync(this.pidfd);
    closeSync(this.cgroup);
  }
}

let shares: string[] = [];
let current: Box | undefined;
let starting: Promise<Box> | undefined;

/** The box, which is started again if somebody has stopped or removed it. */
export async function runningBox(): Promise<Box> {
  if (current?.alive) return current;
  starting ??= startBox().finally(() => {
    starting = undefined;
  });
  return starting;
}

export async function showShares(paths: string[]): Promise<void> {
  const box = await runningBox();
  shares = paths;
  for (const share of shares) box.bind(share);
}

async function startBox(): Promise<Box> {
  current?.release();
  current = undefined;
  await runAs(
    asEngineUser,
    ...["podman", "run", "--detach", "--replace", `--name=${BOX_NAME}`, `--pidfile=${PID_FILE}`],
    ...["--network=host", "--hostname=pinfold", "--pids-limit=8192", "--shm-size=1g", "--stop-timeout=1"],
    ...["--log-driver=none", `--volume=${ENGINE_SOCKET}:${SOCKET_IN_BOX}`],
    ...Object.entries(ENVIRONMENT).map(([name, value]) => `--env=${name}=${value}`),
    ...["--volume=/usr/bin/catatonit:/run/init:ro", "--rootfs", ROOT, "/run/init", "-P"],
  );
  const box = new Box(Number(withEngineAccess(() => readFileSync(PID_FILE, "utf8"))));
  for (const share of shares) box.bind(share);
  current = box;
  return box;
}

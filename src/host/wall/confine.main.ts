// Puts up a wall, and becomes the program that is to live behind it. A wall binds only the thread that
// asks for it. Node has several, and execve ends all the others.
import { constants } from "node:os";
import koffi from "koffi";
import { errorMessage } from "../errors.ts";
import { compileFilter, INSTRUCTION_BYTES } from "./bpf.ts";
import { restrictFiles } from "./landlock.ts";
import { checked, libc } from "./linux.ts";
import { PR_SET_PDEATHSIG, refusalsFor } from "./refusals.ts";
import type { Launch } from "./wall.ts";

koffi.struct("Filter", { length: "uint16_t", instructions: "void *" });
const prctl = libc.func("int prctl(int option, long value, long, long, long)");
const setFilter = libc.func("int prctl(int option, long mode, Filter *filter, long, long)");
const capget = libc.func("int capget(void *header, void *sets)");
const capset = libc.func("int capset(void *header, void *sets)");
const fcntl = libc.func("int fcntl(int fd, int command, long flags)");
const execv = libc.func("int execv(const char *path, const char **argv)");

const PR_SET_SECCOMP = 22;
const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_MODE_FILTER = 2;
const F_SETFD = 2;
const CAPABILITY_VERSION_3 = 0x20080522;
const CAP_DAC_OVERRIDE = 1 << 1;
const CAP_FOWNER = 1 << 3;
const CANNOT_RUN = 126;

/** Root keeps what it needs to work in another user's repository. Others have nothing to drop. */
function dropCapabilities(): void {
  const header = Uint32Array.of(CAPABILITY_VERSION_3, 0);
  // Effective, permitted and inheritable, for the low 32 capabilities and then for the high.
  const sets = new Uint32Array(6);
  checked("capget", capget(header, sets));
  const kept = (sets[0] ?? 0) & (CAP_DAC_OVERRIDE | CAP_FOWNER);
  checked("capset", capset(header, Uint32Array.of(kept, kept, 0, 0, 0, 0)));
}

function launch({ wall, argv, inherited, parent, deathSignal }: Launch): void {
  checked("prctl", prctl(PR_SET_PDEATHSIG, constants.signals[deathSignal], 0, 0, 0));
  if (process.ppid !== parent) throw new Error("its parent has ended");
  // Node has marked them to be closed.
  for (const fd of inherited) checked("fcntl", fcntl(fd, F_SETFD, 0));

  checked("prctl", prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  dropCapabilities();
  restrictFiles(wall.paths);
  const instructions = compileFilter(refusalsFor(wall, process.pid));
  const filter = { length: instructions.length / INSTRUCTION_BYTES, instructions };
  checked("seccomp", setFilter(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter, 0, 0));
  checked("execv", execv(argv[0], [...argv, null]));
}

const order: Launch = JSON.parse(process.argv[2] ?? "");
try {
  launch(order);
} catch (error) {
  console.error(`${order.argv[0]} could not be confined: ${errorMessage(error)}`);
  process.exit(CANNOT_RUN);
}

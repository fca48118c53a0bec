import { errorMessage } from "../host/errors.ts";
import { IS_MAC } from "../host/platform.ts";
import { requireProgram } from "../host/programs.ts";
import type { Attempt } from "../host/wall/attempts.ts";
import { besideProgram, runConfined } from "../host/wall/confined.ts";
import type { Wall } from "../host/wall/wall.ts";
import { type Machine, QEMU, QEMU_IMG } from "./machine.ts";
import type { Monitor } from "./monitor.ts";

/** QEMU's own seccomp filter. It has no such option on macOS. */
export const SANDBOX = IS_MAC
  ? []
  : ["-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"];

/** What a program of QEMU's loads from where it is installed. */
function installedPaths(program: string): { read: string[]; run: string[] } {
  return { read: [besideProgram(program, "share/qemu")], run: [besideProgram(program, "lib")] };
}

/**
 * A yard's QEMU writes its disks and nothing else. It opens a memory file for writing even to map it
 * copy-on-write, and other yards map the template's. So it is given no right to that file: the open is
 * answered with its stdin, which is the file opened for reading. On a Mac it is told to open it so itself.
 */
export function qemuWall({ shape, kernel, root, disk, volumes, start }: Machine): Wall {
  const { read, run } = installedPaths(requireProgram(QEMU));
  const memory = IS_MAC && start.kind === "restore" ? [start.memoryFile] : [];
  return {
    paths: {
      run,
      read: [...read, kernel, root, ...memory, ...("initrd" in start ? [start.initrd] : [])],
      write: [disk, ...(volumes ? [volumes] : []), ...(shape.accelerator === "kvm" ? ["/dev/kvm"] : [])],
    },
    usesHypervisor: shape.accelerator === "hvf",
    opensStdin: start.kind === "restore",
  };
}

/** The disk's header is QEMU's to write, and can name other files. */
export function growDisk(disk: string, bytes: number): Promise<void> {
  const program = requireProgram(QEMU_IMG);
  const paths = { ...installedPaths(program), write: [disk] };
  return runConfined([program, "resize", "-f", "qcow2", disk, String(bytes)], { paths });
}

function backendFor(what: Attempt): object {
  if ("read" in what) return { type: "file", data: { in: what.read, out: "/dev/null" } };
  if ("write" in what) return { type: "file", data: { out: what.write, append: true } };
  return { type: "socket", data: { addr: { type: "unix", data: { path: what.connect } }, server: false } };
}

/** Has the running QEMU try something, as a character device that is attached to nothing. */
export async function attemptInQemu(monitor: Monitor, what: Attempt): Promise<string | null> {
  const id = "attempt";
  // Sent together, so that no other command sees the device.
  const [added] = await Promise.allSettled([
    monitor.execute("chardev-add", { id, backend: backendFor(what) }),
    monitor.execute("chardev-remove", { id }),
  ]);
  return added.status === "fulfilled" ? null : errorMessage(added.reason);
}

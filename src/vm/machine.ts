import { IS_MAC } from "../host/platform.ts";
import type { Needed } from "../host/programs.ts";
import { PORT_NAMES } from "../link/guest-layout.ts";
import { BOARD } from "./board.ts";

export const QEMU: Needed = BOARD.qemu;
export const QEMU_IMG: Needed = { program: "qemu-img", package: "qemu-utils" };

export type Accelerator = "kvm" | "hvf" | "tcg";

/** Everything that a VM's saved state depends on, besides its software. */
export interface Shape {
  accelerator: Accelerator;
  cpus: number;
  memoryBytes: number;
  diskBytes: number;
}

export interface Machine {
  shape: Shape;
  kernel: string;
  root: string;
  disk: string;
  /** The folder of the disks that may be plugged in later. */
  volumes?: string;
  start:
    | { kind: "boot"; initrd: string }
    /** Boots on an empty disk, with the memory in a file that becomes a template's. */
    | { kind: "template"; initrd: string; memoryFile: string }
    /** Maps a template's memory copy-on-write, and waits for its device state. */
    | { kind: "restore"; memoryFile: string }
    /** Waits for the memory and the device state of a suspended yard. */
    | { kind: "resume" };
}

/** The sockets that QEMU inherits, from descriptor 3 on. Nothing listens anywhere. */
export const SOCKET_NAMES = ["monitor", "console", ...PORT_NAMES] as const;
export const FIRST_SOCKET_FD = 3;
const HATCH_FD = FIRST_SOCKET_FD + SOCKET_NAMES.length;

/** Disks come and go on it at once, where a PCI slot takes seconds and there are few. */
export const VOLUME_CONTROLLER = "volumes";

/** In QEMU's option syntax a comma is written twice. */
const option = (value: string) => value.replaceAll(",", ",,");

export function cpuArguments(accelerator: Accelerator): string[] {
  if (accelerator !== "tcg") return ["-accel", accelerator, "-cpu", "host"];
  return ["-accel", "tcg,tb-size=256", "-cpu", BOARD.emulatedCpu];
}

export function kernelOptions(accelerator: Accelerator): string[] {
  const always = [`console=${BOARD.console}`, "quiet", "panic=-1", "cgroup_favordynmods=1", "audit=0"];
  // To hint at its free memory the kernel allocates all of it, and Debian's would then also write all of it.
  always.push("init_on_alloc=0");
  // An emulated processor does not speculate.
  return accelerator === "tcg" ? [...always, "mitigations=off", ...BOARD.emulatedKernelOptions] : always;
}

export const BARE_MACHINE = [
  "-nodefaults",
  "-no-user-config",
  "-display",
  "none",
  "-nic",
  "none",
  "-no-reboot",
];

/** A VM that boots a kernel, with its console on stdout and no device. */
export function bareMachine(accelerator: Accelerator, kernel: string, moreOptions: string[] = []): string[] {
  const options = [...kernelOptions(accelerator), ...moreOptions];
  return [
    ...[...BARE_MACHINE, "-machine", BOARD.chipset, ...cpuArguments(accelerator)],
    ...["-kernel", kernel, "-append", options.join(" "), "-serial", "stdio"],
  ];
}

export const CHIPSET = `${BOARD.chipset},memory-backend=memory`;

export function qemuArguments(machine: Machine): string[] {
  const { accelerator, cpus } = machine.shape;
  return [
    ...BARE_MACHINE,
    ...["-machine", CHIPSET],
    ...cpuArguments(accelerator),
    ...["-smp", String(cpus)],
    ...memoryArguments(machine),
    ...bootArguments(machine),
    ...driveArguments("root", machine.root, "format=raw,readonly=on"),
    ...driveArguments("disk", machine.disk, "format=qcow2,discard=unmap"),
    ...["-add-fd", `fd=${HATCH_FD},set=0`],
    ...driveArguments("hatch", "/dev/fdset/0", "format=raw,auto-read-only=off,file.locking=off"),
    ...socketArguments(),
    // The guest is told where to look for a disk, so it needs no events.
    ...["-device", `virtio-scsi-pci,id=${VOLUME_CONTROLLER},num_queues=1,hotplug=off`],
    // Reports give freed memory back to the host. Hints keep it out of a saved state.
    ...["-object", "iothread,id=hints"],
    ...["-device", "virtio-balloon-pci,free-page-reporting=on,free-page-hint=on,iothread=hints"],
  ];
}

function memoryArguments({ shape, start }: Machine): string[] {
  const size = `${Math.ceil(shape.memoryBytes / 2 ** 20)}M`;
  return ["-m", size, "-object", `${memoryBackend(start)},id=memory,size=${size}`];
}

function memoryBackend(start: Machine["start"]): string {
  if (!("memoryFile" in start)) return "memory-backend-ram";
  const file = `memory-backend-file,mem-path=${option(start.memoryFile)}`;
  if (start.kind === "template") return `${file},share=on`;
  // The file is read-only and the memory is not. For Linux, where QEMU may be too old for that, see qemuWall.
  return IS_MAC ? `${file},share=off,readonly=on,rom=off` : `${file},share=off`;
}

function bootArguments({ shape, kernel, start }: Machine): string[] {
  if (!("initrd" in start)) return ["-kernel", kernel, "-incoming", "defer", "-S"];
  return ["-kernel", kernel, "-initrd", start.initrd, "-append", kernelOptions(shape.accelerator).join(" ")];
}

export function driveArguments(id: string, path: string, options: string): string[] {
  return [
    ...["-drive", `id=${id},if=none,file.driver=file,file.filename=${option(path)},${options}`],
    ...["-device", `virtio-blk-pci,drive=${id}`],
  ];
}

function socketArguments(): string[] {
  return [
    ...SOCKET_NAMES.flatMap((name, index) => ["-chardev", `socket,id=${name},fd=${FIRST_SOCKET_FD + index}`]),
    ...["-qmp", "chardev:monitor", "-serial", "chardev:console"],
    ...["-device", `virtio-serial-pci,max_ports=${PORT_NAMES.length + 1}`],
    ...PORT_NAMES.flatMap((name) => ["-device", `virtserialport,chardev=${name},name=${name}`]),
  ];
}

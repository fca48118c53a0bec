import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  fsyncSync,
  mkdirSync,
  openSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { errorMessage, PinfoldError } from "../../host/errors.ts";
import type { Lock } from "../../host/lock.ts";
import type { Progress } from "../../host/progress.ts";
import { recipeOf } from "../../image/builds.ts";
import { discardEntry } from "../../image/cache.ts";
import { builtAt, imageIn } from "../../image/image.ts";
import { guestArchive, initrdOf } from "../../image/initrd.ts";
import type { Template } from "../../image/template.ts";
import type { Keys } from "../../keys/keys.ts";
import type { Identity } from "../../link/control.ts";
import { Guest } from "../../vm/guest.ts";
import type { Machine } from "../../vm/machine.ts";
import { growDisk } from "../../vm/qemu-wall.ts";
import { Vm } from "../../vm/vm.ts";
import { adoptImage, ownImage } from "../own-image.ts";
import type { Yard } from "../paths.ts";
import { readYardRecord, writeYardRecord, type YardRecord } from "../record.ts";
import { discardSavedState } from "../saved-state.ts";
import { type Fit, fitOf } from "./fit.ts";
import type { StartOrder } from "./orders.ts";
import { HOST_DISK_FULL } from "./shortages.ts";
import { loadMemory, type Suspension, takeSuspension } from "./suspension.ts";

const SEED_BYTES = 64;
const RESTORE_TIMEOUT_MS = 60_000;

interface Started {
  vm: Vm;
  guest: Guest;
}

export interface Launched extends Started {
  /** Of the programs and settings that the VM was started with. */
  fit: Fit;
  resumed?: Suspension["parts"];
  /** The parts start while a resumed VM's memory is loaded. */
  loaded?: Promise<void>;
}

export interface Launch {
  yard: Yard;
  order: StartOrder;
  lock: Lock;
  progress: Progress;
}

/** Begins to bring back a suspended VM, with its programs still frozen. Throws why that cannot be done. */
export function resumeVm(launch: Launch, keys: Keys): Launched {
  const { yard, order, progress } = launch;
  progress.stage("Resuming the yard");
  const fit = fitOf(order);
  const suspension = takeSuspension(yard, keys, fit);
  const vm = startQemu(launch, { kind: "resume" });
  const guest = new Guest(vm.ports.control);
  const loaded = loadMemory(yard, vm, suspension).then(() =>
    guest.call("setClock", { now: Date.now() }, RESTORE_TIMEOUT_MS),
  );
  // It is awaited only when the parts need it.
  loaded.catch(() => {});
  return { vm, guest, fit, resumed: suspension.parts, loaded };
}

/** Brings up the yard's VM as far as a running box. */
export async function launchVm(launch: Launch): Promise<Launched> {
  discardSavedState(launch.yard);
  const started = await startAfresh(launch);
  return { ...started, fit: fitOf({ ...launch.order, image: imageIn(launch.yard.imageFolder) }) };
}

async function startAfresh(launch: Launch): Promise<Started> {
  const { yard, order } = launch;
  const existing = readYardRecord(yard);
  if (existing) {
    const moved = await moveToImage(launch, existing);
    // The template is of the order's image.
    return await startOnOwnDisk(launch, moved ?? existing, moved && order.template);
  }
  if (!order.template) throw new PinfoldError("The yard was destroyed while it was starting.", "Try again.");
  const record = createYard(yard, order, order.template);
  const identify = (guest: Guest) => guest.call("identify", identityOf(record), RESTORE_TIMEOUT_MS);
  return await restore(launch, order.template, "ready", identify, () => startOnOwnDisk(launch, record));
}

function createYard(yard: Yard, order: StartOrder, template: Template): YardRecord {
  rmSync(yard.vmFolder, { recursive: true, force: true });
  mkdirSync(yard.vmFolder, { recursive: true, mode: 0o700 });
  // A copy, not an overlay: it is a few megabytes, and the yard must outlive the cache.
  copyFileSync(template.disk, yard.disk, constants.COPYFILE_FICLONE);
  const disk = openSync(yard.disk, "r");
  fsyncSync(disk);
  closeSync(disk);
  adoptImage(yard, order.image);
  const record: YardRecord = {
    repository: yard.repository,
    shares: order.shares,
    machineId: randomBytes(16).toString("hex"),
    diskBytes: order.shape.diskBytes,
    created: new Date().toISOString(),
    recipe: recipeOf(order.image.folder),
  };
  writeYardRecord(yard, record);
  return record;
}

/**
 * Puts the yard on the order's image. Images and containers that were made from the old one keep it. If that
 * fails, as on a full disk, it gives nothing: room can be made only in a yard that runs.
 */
async function moveToImage(launch: Launch, record: YardRecord): Promise<YardRecord | undefined> {
  const { yard, order, progress } = launch;
  const own = ownImage(yard);
  if (own && builtAt(own) === builtAt(order.image)) return record;
  if (own) {
    progress.stage("Moving the yard to the new VM image");
    const keeper = await boot(launch, (guest) => guest.call("keepBase", undefined)).catch(console.error);
    if (!keeper) {
      progress.notice(
        `The yard could not move, and stays on its old image. If its disk is full, make room. See ${yard.supervisorLog}.`,
      );
      return undefined;
    }
    await keeper.vm[Symbol.asyncDispose]();
  } else {
    progress.notice(
      "This yard's VM image was deleted. Images built FROM the base image need building again.",
    );
  }
  adoptImage(yard, order.image);
  const moved = { ...record, recipe: recipeOf(order.image.folder) };
  writeYardRecord(yard, moved);
  return moved;
}

async function startOnOwnDisk(launch: Launch, record: YardRecord, template?: Template): Promise<Started> {
  const { yard, order, progress } = launch;
  progress.stage("Starting the yard");
  const { diskBytes } = order.shape;
  const grows = diskBytes > record.diskBytes;
  if (grows) await growDisk(yard.disk, diskBytes);

  const startEngine = async (guest: Guest) => {
    await guest.call("startEngine", { identity: identityOf(record) });
    if (!grows) return;
    try {
      await guest.call("growDisk", undefined);
      writeYardRecord(yard, { ...record, diskBytes });
    } catch (error) {
      progress.notice(`The yard's disk could not grow, and keeps its size: ${errorMessage(error)}`);
    }
  };
  const byBoot = () => boot(launch, (guest) => guest.call("boot", undefined).then(() => startEngine(guest)));
  return await (template ? restore(launch, template, "bare", startEngine, byBoot) : byBoot());
}

/** Other yards use the template too, so it is blamed only if the same disk does start by a boot. */
async function restore(
  launch: Launch,
  template: Template,
  moment: "bare" | "ready",
  bringUp: (guest: Guest) => Promise<void>,
  byBoot: () => Promise<Started>,
): Promise<Started> {
  try {
    const { memory, state } = template[moment];
    const vm = startQemu(launch, { kind: "restore", memoryFile: memory });
    return await withGuest(vm, (guest) => vm.restore(state).then(() => bringUp(guest)));
  } catch (error) {
    console.error(error);
    const started = await byBoot();
    await discardEntry(template.folder);
    launch.progress.notice("The saved VM that yards start from did not work. It will be made again.");
    return started;
  }
}

async function boot(launch: Launch, bringUp: (guest: Guest) => Promise<void>): Promise<Started> {
  const { initrd, imageFolder } = launch.yard;
  writeFileSync(initrd, initrdOf(imageIn(imageFolder), guestArchive()));
  try {
    return await withGuest(startQemu(launch, { kind: "boot", initrd }), bringUp);
  } finally {
    rmSync(initrd);
  }
}

function startQemu({ yard, order, lock, progress }: Launch, start: Machine["start"]): Vm {
  const { kernel, root } = imageIn(yard.imageFolder);
  // The wall is put up once, and can name only what exists.
  const volumes = yard.volumesFolder;
  mkdirSync(volumes, { recursive: true, mode: 0o700 });
  const machine = { shape: order.shape, kernel, root, disk: yard.disk, volumes, start };
  const vm = new Vm(machine, lock.fd);
  vm.onStall(() => progress.notice(HOST_DISK_FULL));
  return vm;
}

function identityOf({ machineId }: YardRecord): Identity {
  return { now: Date.now(), seed: randomBytes(SEED_BYTES).toString("base64"), machineId };
}

async function withGuest(vm: Vm, bringUp: (guest: Guest) => Promise<void>): Promise<Started> {
  const guest = new Guest(vm.ports.control);
  try {
    await bringUp(guest);
    return { vm, guest };
  } catch (error) {
    await vm[Symbol.asyncDispose]();
    throw new PinfoldError(
      `The yard's VM did not start: ${errorMessage(error)}\n${vm.lastWords}`.trim(),
      "Run `pinfold doctor`. `pinfold destroy` makes way for a new VM, and leaves the repository as it is.",
    );
  }
}

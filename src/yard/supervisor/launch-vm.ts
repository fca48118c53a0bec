import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { errorMessage, PinfoldError } from "../../host/errors.ts";
import type { Lock } from "../../host/lock.ts";
import type { Progress } from "../../host/progress.ts";
import { IMAGE_FILES, type Image, imageIn } from "../../image/image.ts";
import { guestArchive, initrdOf } from "../../image/initrd.ts";
import { discardTemplate, type Template } from "../../image/template.ts";
import { Guest } from "../../vm/guest.ts";
import type { Machine } from "../../vm/machine.ts";
import { growDisk } from "../../vm/qemu-wall.ts";
import { Vm } from "../../vm/vm.ts";
import type { Yard } from "../paths.ts";
import { readYardRecord, writeYardRecord, type YardRecord } from "../record.ts";
import type { StartOrder } from "./orders.ts";

const SEED_BYTES = 64;
const RESTORE_TIMEOUT_MS = 60_000;

export interface Launched {
  vm: Vm;
  guest: Guest;
}

interface Launch {
  yard: Yard;
  order: StartOrder;
  lock: Lock;
  progress: Progress;
}

/** Brings up the yard's VM as far as a running box: from the template if the yard is new, else by a boot. */
export async function launchVm(launch: Launch): Promise<Launched> {
  const { yard, order, progress } = launch;
  let record = readYardRecord(yard);
  if (!record) {
    if (!order.template)
      throw new PinfoldError("The yard was destroyed while it was starting.", "Try again.");
    record = createYard(yard, order, order.template);
    try {
      return await restore(launch, record, order.template);
    } catch (error) {
      console.error(error);
      discardTemplate(order.template.folder);
      progress.notice("The saved VM that new yards start from did not work. It will be made again.");
    }
  }
  return await boot(launch, record);
}

function createYard(yard: Yard, order: StartOrder, template: Template): YardRecord {
  rmSync(yard.vmFolder, { recursive: true, force: true });
  mkdirSync(yard.vmFolder, { recursive: true, mode: 0o700 });
  // A copy, not an overlay: it is a few megabytes, and the yard must outlive the cache.
  copyFileSync(template.disk, yard.disk, constants.COPYFILE_FICLONE);
  const disk = openSync(yard.disk, "r");
  fsyncSync(disk);
  closeSync(disk);
  keepImage(yard, order.image);
  const record: YardRecord = {
    repository: yard.repository,
    shares: order.shares,
    machineId: randomBytes(16).toString("hex"),
    diskBytes: order.shape.diskBytes,
    created: new Date().toISOString(),
  };
  writeYardRecord(yard, record);
  return record;
}

function keepImage(yard: Yard, image: Image): void {
  rmSync(yard.imageFolder, { recursive: true, force: true });
  mkdirSync(yard.imageFolder);
  for (const name of IMAGE_FILES) {
    const [from, to] = [join(image.folder, name), join(yard.imageFolder, name)];
    try {
      linkSync(from, to);
    } catch {
      // The cache is on another file system.
      symlinkSync(from, to);
    }
  }
}

async function restore(launch: Launch, record: YardRecord, template: Template): Promise<Launched> {
  const state = openSync(template.state, "r");
  const vm = startQemu(launch, { kind: "restore", memoryFile: template.memory }, state);
  closeSync(state);
  return await withGuest(vm, async (guest) => {
    await vm.restore();
    await identify(guest, record);
  });
}

async function boot(launch: Launch, record: YardRecord): Promise<Launched> {
  const { yard, order, progress } = launch;
  progress.stage("Booting the yard");
  const image = imageIn(yard.imageFolder);
  if (!existsSync(image.root)) {
    keepImage(yard, order.image);
    progress.notice(
      "This yard's VM image was deleted. Images built FROM the base image need building again.",
    );
  }
  const { diskBytes } = order.shape;
  const grows = diskBytes > record.diskBytes;
  if (grows) await growDisk(yard.disk, diskBytes);
  if (diskBytes < record.diskBytes)
    progress.notice("A disk cannot shrink: `vm.disk` applies after `pinfold destroy`.");

  writeFileSync(yard.initrd, initrdOf(image, guestArchive()));
  return await withGuest(startQemu(launch, { kind: "boot", initrd: yard.initrd }), async (guest) => {
    await guest.call("boot", { warmUp: false });
    rmSync(yard.initrd);
    await identify(guest, record);
    if (!grows) return;
    try {
      await guest.call("growDisk", undefined);
      writeYardRecord(yard, { ...record, diskBytes });
    } catch (error) {
      progress.notice(`The yard's disk could not grow, and keeps its size: ${errorMessage(error)}`);
    }
  });
}

function startQemu({ yard, order, lock }: Launch, start: Machine["start"], state?: number): Vm {
  const { kernel, root } = imageIn(yard.imageFolder);
  return new Vm({ shape: order.shape, kernel, root, disk: yard.disk, start }, { state, lock: lock.fd });
}

function identify(guest: Guest, { machineId }: YardRecord): Promise<void> {
  const seed = randomBytes(SEED_BYTES).toString("base64");
  return guest.call("identify", { now: Date.now(), seed, machineId }, RESTORE_TIMEOUT_MS);
}

async function withGuest(vm: Vm, bringUp: (guest: Guest) => Promise<void>): Promise<Launched> {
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

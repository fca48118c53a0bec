import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { dirname, join } from "node:path";
import { errorMessage, PinfoldError } from "../host/errors.ts";
import { outputOf, requireProgram } from "../host/programs.ts";
import type { Progress } from "../host/progress.ts";
import { Guest } from "../vm/guest.ts";
import { QEMU_IMG, qemuArguments, type Shape } from "../vm/machine.ts";
import { checkedQemuVersion, qemuIdentity } from "../vm/qemu-version.ts";
import { Vm } from "../vm/vm.ts";
import { buildOnce, cacheKey, discardEntry } from "./cache.ts";
import { builtAt, type Image } from "./image.ts";
import { guestArchive, initrdOf } from "./initrd.ts";

/** A paused VM's memory and device state. */
export interface Snapshot {
  memory: string;
  state: string;
}

/** One boot of a VM that belongs to no repository, saved at two moments. */
export interface Template {
  folder: string;
  /** Before it has mounted a disk, so it goes with any yard's. */
  bare: Snapshot;
  /** With a running engine and box, on `disk`. */
  ready: Snapshot;
  disk: string;
}

/** Each takes about a gigabyte. A running yard does not need its template's name to exist. */
const KEPT_TEMPLATES = 12;
/** Enough for the agent's JavaScript to be compiled before it is saved. */
const WARM_UP_COMMANDS = 10;

function templateIn(folder: string): Template {
  const snapshot = (name: string) => ({
    memory: join(folder, `${name}.memory`),
    state: join(folder, `${name}.state`),
  });
  return { folder, bare: snapshot("bare"), ready: snapshot("ready"), disk: join(folder, "disk.qcow2") };
}

export async function ensureTemplate(
  { cache, image, shape }: { cache: string; image: Image; shape: Shape },
  progress: Progress,
): Promise<Template> {
  const archive = guestArchive();
  const devices = qemuArguments({
    shape,
    kernel: "",
    root: "",
    disk: "",
    start: { kind: "boot", initrd: "" },
  });
  const hardware = [qemuIdentity(), cpus()[0]?.model ?? "", JSON.stringify(shape), ...devices];
  const folder = join(cache, "templates", cacheKey([String(builtAt(image)), archive, ...hardware]));
  await buildOnce(
    folder,
    async (draft) => {
      progress.stage("Booting the VM once, so that yards start at once");
      await saveTemplate(templateIn(draft), image, shape, archive);
      await dropOldTemplates(dirname(folder));
    },
    () => progress.stage("Waiting for another command that is booting the VM"),
  );
  const now = new Date();
  utimesSync(folder, now, now);
  return templateIn(folder);
}

async function saveTemplate(template: Template, image: Image, shape: Shape, archive: Buffer): Promise<void> {
  await checkedQemuVersion();
  const { bare, ready } = template;
  const qemuImg = requireProgram(QEMU_IMG);
  await outputOf(qemuImg, ["create", "-f", "qcow2", template.disk, String(shape.diskBytes)]);
  const initrd = join(template.folder, "initrd");
  writeFileSync(initrd, initrdOf(image, archive));
  const start = { kind: "template", initrd, memoryFile: ready.memory } as const;
  await using vm = new Vm({ shape, kernel: image.kernel, root: image.root, disk: template.disk, start });
  try {
    const guest = new Guest(vm.ports.control);
    await guest.call("boot", undefined);
    await vm.save(bare.state);
    // Unlike a plain copy, it leaves holes where the memory is unused.
    await outputOf(qemuImg, ["convert", "-f", "raw", "-O", "raw", ready.memory, bare.memory]);
    await vm.monitor.execute("cont");
    await guest.call("startEngine", {});
    for (let round = 0; round < WARM_UP_COMMANDS; round++) {
      const { status, stderr } = await guest.run({ where: "box", argv: ["true"] });
      if (status !== 0) throw new Error(`the box does not run commands: ${stderr}`);
    }
    await guest.run({ where: "root", argv: ["sync"] });
    await vm.save(ready.state);
  } catch (error) {
    throw new PinfoldError(
      `The VM did not boot: ${errorMessage(error)}\n${vm.lastWords}`,
      "Run `pinfold doctor`.",
    );
  }
  rmSync(initrd);
}

async function dropOldTemplates(templates: string): Promise<void> {
  const newestFirst = readdirSync(templates)
    .filter((name) => !name.includes("."))
    .map((name) => ({ path: join(templates, name), used: statSync(join(templates, name)).mtimeMs }))
    .sort((left, right) => right.used - left.used);
  for (const { path } of newestFirst.slice(KEPT_TEMPLATES - 1)) await discardEntry(path);
}

import { join } from "node:path";
import * as z from "zod";
import { PORT_NAMES } from "../../link/guest-layout.ts";
import { listResources, volumePath } from "../../tiles/resources/records.ts";
import { QEMU } from "../../vm/machine.ts";
import { type Check, control, judge } from "../check.ts";
import type { Trial } from "../trial.ts";

/** Written out again, and not taken from QEMU's arguments, so that a change there has to be made here too. */
const APPROVED_DEVICES = [
  "virtio-blk-pci",
  "virtio-blk-pci",
  "virtio-blk-pci",
  "virtio-serial-pci",
  "virtio-scsi-pci",
  "virtio-balloon-pci",
  ...PORT_NAMES.map(() => "virtserialport"),
];
const APPROVED_CHANNELS = ["monitor", "console", ...PORT_NAMES];
/** The first descriptor that QEMU was given to use as a file. */
const HATCH = "/dev/fdset/0";
/** The chipset's host bridge and ISA bridge, which are no `-device`. */
const CHIPSET_CLASSES = [0x0600, 0x0601];
const NETWORK_CLASS = 0x02;
const VIRTIO_VENDOR = 0x1af4;
const CHECK_QEMU = `See that \`${QEMU.program}\` on your PATH is QEMU itself, then run \`pinfold destroy\`.`;

const children = z.array(z.object({ type: z.string() }));
const pciDevice = z.object({
  id: z.object({ vendor: z.number() }),
  class_info: z.object({ class: z.number() }),
});
const drive = z.object({
  inserted: z.object({ file: z.string(), ro: z.boolean(), encrypted: z.boolean() }).optional(),
});
const driveOptions = z.object({ file: z.object({ filename: z.string() }) });
const hardwareSchema = z.object({
  named: children,
  unnamed: children,
  buses: z.array(z.object({ devices: z.array(pciDevice) })),
  drives: z.array(drive),
  channels: z.array(z.object({ label: z.string() })),
  network: z.string(),
});

export const lookAtMachine = (trial: Trial) => trial.probe("root", "machine");

/** QEMU's own account of the VM, which nothing in the VM has a part in. */
async function askQemu({ supervisor }: Trial) {
  const { named, unnamed, buses, ...rest } = hardwareSchema.parse(await supervisor.call("verify.hardware"));
  const devices = [...named, ...unnamed].flatMap(({ type }) => /^child<(.*)>$/.exec(type)?.[1] ?? []);
  const pci = buses.flatMap((bus) => bus.devices).map(({ id, class_info }) => ({ ...id, ...class_info }));
  control(
    pci.some(({ vendor }) => vendor === VIRTIO_VENDOR),
    "QEMU lists no PCI device",
  );
  return { devices, pci, ...rest };
}

/** For a drive that a path alone would not open, QEMU gives all its options. */
function describeDrive({ inserted }: z.infer<typeof drive>): string {
  const options = /^json:(.*)/s.exec(inserted?.file ?? "")?.[1];
  const path = (options && driveOptions.safeParse(JSON.parse(options)).data?.file.filename) ?? inserted?.file;
  return `${path}${inserted?.ro ? " (read-only)" : ""}${inserted?.encrypted ? " (encrypted)" : ""}`;
}

function differences(kind: string, found: string[], approved: string[]): string[] {
  const missing = [...approved];
  const extra = found.filter((item) => !missing.includes(item) || !missing.splice(missing.indexOf(item), 1));
  return [
    ...extra.map((item) => `QEMU has the ${kind} ${item}, which is not approved`),
    ...missing.map((item) => `QEMU lacks the ${kind} ${item}`),
  ];
}

export const devices: Check = {
  id: "vm.devices",
  async run(trial) {
    const { yard } = trial;
    const qemu = await trial.once(askQemu);
    const volumes = listResources(yard).map((resource) => `${volumePath(yard, resource)} (encrypted)`);
    const drives = qemu.drives.map(describeDrive);
    const plugged = volumes.filter((volume) => drives.includes(volume));
    const disks = [`${join(yard.imageFolder, "root.ext4")} (read-only)`, yard.disk, HATCH, ...plugged];
    const builtIn = qemu.pci.filter(
      (each) => each.vendor !== VIRTIO_VENDOR && !CHIPSET_CLASSES.includes(each.class),
    );
    const faults = [
      ...differences("device", qemu.devices, [...APPROVED_DEVICES, ...plugged.map(() => "scsi-hd")]),
      ...differences("drive", drives, disks),
      ...differences(
        "channel",
        qemu.channels.map(({ label }) => label),
        APPROVED_CHANNELS,
      ),
      ...builtIn.map((each) => `QEMU has a PCI device of class 0x${each.class.toString(16)}`),
    ];
    const evidence = `QEMU has the read-only image, the yard's disks, the hatch, a memory balloon and ${PORT_NAMES.length} serial ports, and no other device`;
    return judge(faults, evidence, CHECK_QEMU);
  },
};

export const noCard: Check = {
  id: "network.card",
  async run(trial) {
    const [qemu, report] = await Promise.all([trial.once(askQemu), trial.once(lookAtMachine)]);
    control(report.all("virtual").includes("lo"), "the VM's interfaces were not listed");
    const faults = [
      ...qemu.pci.filter((each) => each.class >> 8 === NETWORK_CLASS).map(() => "QEMU has a network card"),
      ...qemu.network
        .split(/\r?\n/)
        .filter(Boolean)
        .map((line) => `QEMU's network has ${line.trim()}`),
      ...report.all("card").map((name) => `the VM has the card ${name}`),
    ];
    return judge(
      faults,
      "QEMU has no network card or backend, and the VM has only virtual interfaces",
      CHECK_QEMU,
    );
  },
};

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { MEBIBYTE } from "../../config/values.ts";
import { errorMessage, PinfoldError } from "../../host/errors.ts";
import { packagePath } from "../../host/package.ts";
import { KEY_BYTES, type Keys } from "../../keys/keys.ts";
import type { Guest } from "../../vm/guest.ts";
import type { Vm } from "../../vm/vm.ts";
import {
  eraseResource,
  type ResourceFolders,
  type ResourceName,
  type ResourceRecord,
  readResource,
  resourceRecords,
  titleOf,
  volumePath,
  writeResource,
} from "./records.ts";
import { closeVolume, createVolume, growVolume, plugCommands, volumeId } from "./volume.ts";

const SCSI_TARGETS = 256;
const FLUSH_TIMEOUT_MS = 60_000;
const SCRIPT_TIMEOUT_MS = 5 * 60_000;

export interface WantedResource extends ResourceName {
  sizeBytes: number;
}

/** The tile's ids in the VM. */
export interface IdRange {
  firstId: number;
  count: number;
}

interface Surroundings {
  folders: ResourceFolders;
  vm: Pick<Vm, "monitor" | "plug" | "unplug" | "isPlugged">;
  guest: Pick<Guest, "run">;
  openKeys(): Promise<Keys>;
}

const mountPoint = ({ tile, name }: ResourceName) => `/run/pinfold/resources/${tile}/${name}`;
const keyPurpose = (which: ResourceName) => `the resource ${titleOf(which)}`;

/** The encrypted resources of a running yard. */
export class Resources {
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly around: Surroundings) {}

  /** Makes, grows or opens the resource, and gives its folder in the VM. A resource never shrinks. */
  attach(wanted: WantedResource, { firstId, count }: IdRange): Promise<string> {
    return this.inTurn(async () => {
      const { folders, vm } = this.around;
      const sizeBytes = Math.ceil(wanted.sizeBytes / MEBIBYTE) * MEBIBYTE;
      let record = readResource(folders, wanted) ?? (await this.register({ ...wanted, sizeBytes }));
      const update = (change: Partial<ResourceRecord>) => {
        record = { ...record, ...change };
        writeResource(folders, record);
      };
      const mount = (work: string) => this.script("mount", record, firstId, count, work);

      await this.plug(record);
      if (record.unfinished === "format") {
        await mount("format");
        update({ unfinished: undefined });
      }
      if (sizeBytes > record.sizeBytes) {
        const grown = await growVolume(vm.monitor, record.target, sizeBytes);
        await mount("grow");
        // Last, so that a resource which cannot grow still opens at the size that it had.
        update({ sizeBytes: grown });
      } else await mount("mount");
      return mountPoint(record);
    });
  }

  /** Closes a tile's resources, so that QEMU has neither their files nor their keys. */
  detach(tile: string): Promise<void> {
    return this.inTurn(async () => {
      for (const record of resourceRecords(this.around.folders, tile)) {
        if (!this.isPlugged(record)) continue;
        await this.script("unmount", record);
        await closeVolume(this.around.vm, record.target);
      }
    });
  }

  /** Has the VM write out what it holds of the open ones. */
  async flush(): Promise<void> {
    const open = resourceRecords(this.around.folders).filter((record) => this.isPlugged(record));
    const argv = ["sync", "--file-system", ...open.map(mountPoint)];
    if (open.length > 0) await this.around.guest.run({ where: "root", argv, timeoutMs: FLUSH_TIMEOUT_MS });
  }

  /** Deletes all of them, or none if one is in use. */
  erase(doomed: ResourceName[]): Promise<void> {
    return this.inTurn(async () => {
      const { folders } = this.around;
      const records = doomed.flatMap((which) => readResource(folders, which) ?? []);
      const open = records.find((record) => this.isPlugged(record));
      if (open) {
        const fix = `Stop its tile first: pinfold tile stop ${open.tile}`;
        throw new PinfoldError(`The resource ${titleOf(open)} is in use. Nothing was deleted.`, fix);
      }
      for (const record of records) eraseResource(folders, record);
    });
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }

  private async register({ tile, name, sizeBytes }: WantedResource): Promise<ResourceRecord> {
    const { folders, openKeys } = this.around;
    const which = { tile, name };
    if (existsSync(volumePath(folders, which))) {
      throw new PinfoldError(
        `${volumePath(folders, which)} has lost the record that holds its key. It was left as it is.`,
        `Restore ${folders.resourcesFolder} from a backup, or delete that file to start afresh.`,
      );
    }
    const taken = resourceRecords(folders).map((record) => record.target);
    const target = [...Array(SCSI_TARGETS).keys()].find((each) => !taken.includes(each));
    if (target === undefined)
      throw new PinfoldError(`A yard can have ${SCSI_TARGETS} resources.`, "See `pinfold resource ls`.");
    const key = (await openKeys()).seal(keyPurpose(which), randomBytes(KEY_BYTES));
    const record: ResourceRecord = { ...which, target, sizeBytes, key, unfinished: "format" };
    writeResource(folders, record);
    return record;
  }

  private isPlugged({ target }: ResourceRecord): boolean {
    return this.around.vm.isPlugged(volumeId(target));
  }

  private async plug(record: ResourceRecord): Promise<void> {
    if (this.isPlugged(record)) return;
    const { folders, vm, openKeys } = this.around;
    const key = (await openKeys()).unseal(keyPurpose(record), record.key);
    const volume = { path: volumePath(folders, record), target: record.target, key };
    try {
      if (record.unfinished === "format") await createVolume(vm.monitor, volume, record.sizeBytes);
      await vm.plug(volumeId(record.target), { files: [volume.path], commands: plugCommands(volume) });
    } catch (error) {
      await closeVolume(vm, record.target).catch(() => {});
      throw new PinfoldError(
        `The resource ${titleOf(record)} cannot be opened, and was left as it is. ${errorMessage(error)}`,
        `Restore ${folders.resourcesFolder} from a backup, or start afresh: pinfold resource rm ${titleOf(record)}`,
      );
    }
  }

  /** The scripts are sent each time, as the probes of `verify` are. */
  private async script(name: string, record: ResourceRecord, ...args: (string | number)[]): Promise<void> {
    const script = readFileSync(packagePath("guest/resources", `${name}.sh`), "utf8");
    const argv = ["sh", "-c", script, name, ...[record.target, mountPoint(record), ...args].map(String)];
    const { status, stderr } = await this.around.guest.run({
      where: "root",
      argv,
      timeoutMs: SCRIPT_TIMEOUT_MS,
    });
    if (status !== 0)
      throw new PinfoldError(`The VM could not ${name} the resource ${titleOf(record)}: ${stderr.trim()}`);
  }
}

import { closeSync, constants, fsyncSync, openSync, type StatsFs, statfsSync } from "node:fs";
import { type BytePath, fsError } from "../tree.ts";
import { pathOfPin, pinned } from "./linux.ts";

/** What concerns the disk itself, and no layer. A path may be one that only a layer has. */

/** The space on the volume of the first of these paths that is on disk. */
export function spaceOf(...paths: (BytePath | undefined)[]): StatsFs {
  for (const path of paths) {
    const space =
      path &&
      pinned<StatsFs | undefined>(
        path,
        (pin) => statfsSync(pathOfPin(pin)),
        () => undefined,
      );
    if (space) return space;
  }
  throw fsError("ENOENT");
}

export function syncFolder(path: BytePath): void {
  const sync = (pin: number) => {
    const folder = openSync(pathOfPin(pin), constants.O_RDONLY | constants.O_DIRECTORY);
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  };
  pinned(path, sync, () => {});
}

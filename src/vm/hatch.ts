import { randomUUID } from "node:crypto";
import { ftruncateSync, openSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import koffi from "koffi";
import { cFunction } from "../host/libc.ts";
import { IS_MAC } from "../host/platform.ts";
import { HATCH_BYTES } from "../link/hatch.ts";

const memfdCreate = cFunction("int memfd_create(const char *name, uint flags)");
const MFD_CLOEXEC = 1;

function inMemory(): number {
  const fd = memfdCreate("pinfold-hatch", MFD_CLOEXEC);
  if (fd < 0) throw new Error(`memfd_create: errno ${koffi.errno()}`);
  ftruncateSync(fd, HATCH_BYTES);
  return fd;
}

/** A Mac's shared memory can only be mapped, and QEMU reads and writes a disk. */
function unlinked(): number {
  const path = join(tmpdir(), `pinfold-hatch-${randomUUID()}`);
  const fd = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  writeSync(fd, Buffer.alloc(HATCH_BYTES));
  return fd;
}

/** Makes a VM's hatch (see link/hatch.ts): a file with no name, which only its descriptor reaches. */
export const createHatch = IS_MAC ? unlinked : inMemory;

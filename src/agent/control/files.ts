import { chmodSync, closeSync, constants, existsSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { GuestFile } from "../../link/control.ts";
import { runningBox } from "./box.ts";

const { O_WRONLY, O_CREAT, O_TRUNC, O_NONBLOCK } = constants;
const MODE = 0o644;

function write({ path, contents }: GuestFile): void {
  mkdirSync(dirname(path), { recursive: true });
  if (existsSync(path)) chmodSync(path, MODE);
  // Not blocking, or a FIFO left at the path would stop the agent.
  const fd = openSync(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, MODE);
  try {
    writeFileSync(fd, contents);
  } finally {
    closeSync(fd);
  }
}

export async function writeFiles(files: GuestFile[]): Promise<void> {
  const box = await runningBox();
  for (const file of files) {
    if (file.where === "box") box.inside(() => write(file));
    else write(file);
  }
}

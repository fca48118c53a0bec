import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";

const { O_WRONLY, O_CREAT, O_NONBLOCK } = constants;
const MODE = 0o644;

/** Writes in place, since the file may be a mount, and never leaves it empty, since it may be in use. */
export function writeFile(path: string, contents: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (existsSync(path)) chmodSync(path, MODE);
  // Not blocking, or a FIFO left at the path would stop the agent.
  const fd = openSync(path, O_WRONLY | O_CREAT | O_NONBLOCK, MODE);
  try {
    writeFileSync(fd, contents);
    ftruncateSync(fd, Buffer.byteLength(contents));
  } finally {
    closeSync(fd);
  }
}

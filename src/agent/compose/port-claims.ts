import { createHash } from "node:crypto";
import { mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";

/** Above the ports that projects choose, and below those that the kernel hands out. */
const FIRST_PORT = 20_000;
const PORT_COUNT = 7000;

/** A port that is always the same for one owner, and is nobody else's. Each claim is a link in `folder`. */
export function claimPort(folder: string, owner: string): number {
  mkdirSync(folder, { recursive: true });
  const start = createHash("sha256").update(owner).digest().readUInt32BE();
  for (let step = 0; step < PORT_COUNT; step++) {
    const port = FIRST_PORT + ((start + step) % PORT_COUNT);
    const claim = join(folder, String(port));
    try {
      symlinkSync(owner, claim);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    if (readlinkSync(claim) === owner) return port;
  }
  throw new Error(
    `Worktrees have claimed all ${PORT_COUNT} ports. Delete ${folder} in the box to free them.`,
  );
}

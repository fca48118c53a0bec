import { existsSync, rmdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { unregisterAll } from "../engine/registration.ts";
import { type Lock, tryLock } from "../host/lock.ts";
import { connect } from "./client.ts";
import type { Yard } from "./paths.ts";

const LOCK_POLL_MS = 20;

/** Returns with the yard's lock, so with no process of the yard left. One that is starting is stopped too. */
async function stopAndLock(yard: Yard, settle: boolean): Promise<Lock> {
  for (;;) {
    const lock = tryLock(yard.lock);
    if (lock) return lock;
    using supervisor = await connect(yard);
    // The lock says whether it worked.
    await supervisor?.call("stop", { settle }).catch(() => {});
    await sleep(LOCK_POLL_MS);
  }
}

/** Stops the containers and the VM, and keeps everything. */
export async function stopYard(yard: Yard): Promise<void> {
  if (!existsSync(yard.folder)) return;
  using _lock = await stopAndLock(yard, true);
}

/** Deletes the VM and its disk. Approvals, rules, held changes and the journal stay. */
export async function destroyYard(yard: Yard): Promise<void> {
  if (!existsSync(yard.folder)) return;
  using _lock = await stopAndLock(yard, false);
  await unregisterAll(yard.registrations);
  // The record goes first: without it, what is left is not taken for a yard.
  for (const path of [yard.record, yard.vmFolder, yard.sockets])
    rmSync(path, { recursive: true, force: true });
  try {
    rmdirSync(yard.worktrees);
  } catch {
    // It has worktrees in it, or is gone already.
  }
}

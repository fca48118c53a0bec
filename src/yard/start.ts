import { fork } from "node:child_process";
import { closeSync, mkdirSync, openSync, statSync, truncateSync } from "node:fs";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/schema.ts";
import { errorMessage, PinfoldError } from "../host/errors.ts";
import { packagePath } from "../host/package.ts";
import { requireProgram } from "../host/programs.ts";
import type { Progress } from "../host/progress.ts";
import { wallMeans } from "../host/wall/readiness.ts";
import { ensureTemplate } from "../image/template.ts";
import { chooseAccelerator, forcedAccelerator } from "../vm/accelerator.ts";
import { QEMU, type Shape } from "../vm/machine.ts";
import { connect, type Supervisor } from "./client.ts";
import { nextDiskBytes } from "./disk-size.ts";
import { keyForSupervisor } from "./keys.ts";
import { imageToRun } from "./own-image.ts";
import { cacheHome, stateHome, type Yard } from "./paths.ts";
import { readYardRecord } from "./record.ts";
import { isSuspended } from "./saved-state.ts";
import { approvedConfig } from "./settings.ts";
import { makeWorktreesRoot, sharesOf } from "./shares.ts";
import type { StartOrder, StartReport } from "./supervisor/orders.ts";

const MAX_DEFAULT_CPUS = 4;
const MAX_LOG_BYTES = 1 << 20;
const RETRY_MS = 100;

/** Starts the yard, creating it if need be. If another command is doing the same, waits for that one. */
export async function startYard(yard: Yard, progress: Progress): Promise<Supervisor> {
  for (;;) {
    const started = await launchSupervisor(yard, await prepare(yard, progress), progress);
    const supervisor = await connect(yard);
    if (supervisor) return supervisor;
    if (started)
      throw new PinfoldError("The yard stopped as soon as it had started.", `See ${yard.supervisorLog}.`);
    await sleep(RETRY_MS);
  }
}

/** Resumes a suspended yard if that can be done, and otherwise leaves it stopped. */
export async function resumeYard(yard: Yard, progress: Progress): Promise<void> {
  await launchSupervisor(yard, await prepare(yard, progress), progress);
}

/** The slow work that all yards share. It runs in the foreground, where the user can watch and interrupt it. */
async function prepare(yard: Yard, progress: Progress): Promise<StartOrder> {
  const config = approvedConfig(yard);
  const record = readYardRecord(yard);
  // A share that is no longer approved goes at the next start, but a new one needs a new yard.
  const shares = sharesOf(yard, config).filter((share) => record?.shares.includes(share) ?? true);
  requireProgram(QEMU);
  wallMeans();
  forcedAccelerator();
  makeWorktreesRoot(yard);

  const cache = cacheHome();
  const image = await imageToRun(yard, record, progress);
  const { accelerator, fallback } = await chooseAccelerator({ cache, kernel: image.kernel }, progress);
  if (fallback)
    progress.notice(`The VM is emulated, which is slow, because ${fallback}. See \`pinfold doctor\`.`);

  const shape: Shape = { accelerator, ...sizeOf(config) };
  if (record) shape.diskBytes = nextDiskBytes(yard.disk, record.diskBytes, config.vm.disk);
  if (shape.diskBytes > config.vm.disk)
    progress.notice("A disk cannot shrink: `vm.disk` applies after `pinfold destroy`.");
  const order = { repository: yard.repository, shares, config, shape, image, key: await keyForSupervisor() };
  if (isSuspended(yard)) return order;
  const template = await ensureTemplate({ cache, image, shape }, progress).catch((error) => {
    if (!record) throw error;
    progress.notice(`The yard boots, since there is no saved VM to start from: ${errorMessage(error)}`);
    return undefined;
  });
  return { ...order, template };
}

function sizeOf({ vm }: Config): Omit<Shape, "accelerator"> {
  const cpus = vm.cpus ?? Math.min(availableParallelism(), MAX_DEFAULT_CPUS);
  return { cpus, memoryBytes: vm.memory, diskBytes: vm.disk };
}

/** Resolves with false when another supervisor had the yard meanwhile, or a saved state was of no use. */
function launchSupervisor(yard: Yard, order: StartOrder, progress: Progress): Promise<boolean> {
  mkdirSync(yard.folder, { recursive: true, mode: 0o700 });
  const log = openSync(yard.supervisorLog, "a", 0o600);
  if (statSync(yard.supervisorLog).size > MAX_LOG_BYTES) truncateSync(yard.supervisorLog);
  const child = fork(packagePath("dist/supervisor.js"), {
    cwd: "/",
    detached: true,
    env: { ...process.env, PINFOLD_HOME: stateHome(), PINFOLD_CACHE: cacheHome() },
    execArgv: [],
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  child.send(order);
  return new Promise<boolean>((resolve, reject) => {
    child.on("message", (report: StartReport) => {
      if (report.kind === "stage") progress.stage(report.text);
      else if (report.kind === "notice") progress.notice(report.text);
      else if (report.kind === "failed") reject(new PinfoldError(report.message, report.fix));
      else resolve(report.kind === "running");
    });
    child.on("error", reject);
    child.on("disconnect", () => {
      reject(
        new PinfoldError("The yard's supervisor ended while it was starting.", `See ${yard.supervisorLog}.`),
      );
    });
  }).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

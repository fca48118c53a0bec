import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage, type PinfoldError } from "../../host/errors.ts";
import { type Lock, tryLock } from "../../host/lock.ts";
import { linkOverSocket } from "../../link/link.ts";
import { connect, ensureSocketsRoot } from "../client.ts";
import { adoptKey, keysToResume } from "../keys.ts";
import { packageSettingsOf } from "../package-settings.ts";
import { type Yard, yardOf } from "../paths.ts";
import { discardSavedState, isSuspended } from "../saved-state.ts";
import { supervisorApi } from "./api.ts";
import { keepSocket } from "./keep-socket.ts";
import { type Launch, type Launched, launchVm, resumeVm } from "./launch-vm.ts";
import { escapeLog } from "./log.ts";
import type { StartOrder, StartReport } from "./orders.ts";
import { whenRepositoryIsLost } from "./repository-watch.ts";
import { RunningYard } from "./running-yard.ts";
import type { StopMode } from "./stopper.ts";

const LOCK_POLL_MS = 50;
/** Time for the last replies to reach the commands that wait for them. */
const FAREWELL_MS = 1000;

function report(message: StartReport): Promise<void> {
  return new Promise((resolve) => (process.connected ? process.send?.(message, () => resolve()) : resolve()));
}

/** Undefined when another supervisor has the yard running. */
async function takeLock(yard: Yard): Promise<Lock | undefined> {
  for (let round = 0; process.connected; round++) {
    const lock = tryLock(yard.lock);
    if (lock) return lock;
    using other = await connect(yard);
    if (other) return undefined;
    if (round === 0) report({ kind: "stage", text: "Waiting for another command to start or stop the yard" });
    await sleep(LOCK_POLL_MS);
  }
  return undefined;
}

function makeSocketsFolder(yard: Yard): void {
  ensureSocketsRoot();
  mkdirSync(yard.sockets, { recursive: true, mode: 0o700 });
}

async function supervise(order: StartOrder): Promise<void> {
  adoptKey(order.key);
  const yard = yardOf(order.repository);
  const lock = await takeLock(yard);
  if (!lock) return report({ kind: "again" });
  rmSync(yard.sockets, { recursive: true, force: true });
  makeSocketsFolder(yard);

  const progress = {
    stage: (text: string) => report({ kind: "stage", text }),
    notice: (text: string) => report({ kind: "notice", text }),
  };
  const launch = { yard, order, lock, progress };
  const running = isSuspended(yard) ? await resume(launch) : await run(launch, await launchVm(launch));
  if (running) await serveUntilStopped(running);
  else await report({ kind: "again" });
}

/** Gives nothing if the saved state is of no use. It is gone then, and the disk is as it was flushed. */
async function resume(launch: Launch): Promise<RunningYard | undefined> {
  // What the user can mend fails the start before the state is spent. No yard starts with broken npm settings.
  const keys = await keysToResume();
  packageSettingsOf(launch.yard).npm();
  try {
    return await run(launch, resumeVm(launch, keys));
  } catch (error) {
    console.error(error);
    discardSavedState(launch.yard);
    const reason = errorMessage(error).replace(/\.$/, "");
    launch.progress.notice(
      `The yard cannot be resumed: ${reason}. Its programs have ended, and its files are kept.`,
    );
    return undefined;
  }
}

async function run({ yard, order }: Launch, launched: Launched): Promise<RunningYard> {
  const running = new RunningYard(yard, order, launched);
  try {
    await running.start();
    return running;
  } catch (error) {
    console.error(launched.vm.lastWords);
    await running.stop("kill");
    throw error;
  }
}

async function serveUntilStopped(running: RunningYard): Promise<void> {
  const { yard } = running;
  const clients = new Set<Socket>();
  const server = createServer((socket) => {
    clients.add(socket.on("close", () => clients.delete(socket)));
    linkOverSocket(socket, { ids: "even", onChannel: api });
  });
  const stop = (mode: StopMode) => {
    server.close();
    return running.stop(mode);
  };
  const api = supervisorApi(running, stop);
  await once(server.listen(yard.controlSocket), "listening");
  keepSocket(server, yard.controlSocket, () => makeSocketsFolder(yard));
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stop("shutdown"));
  whenRepositoryIsLost(yard.repository, () => stop("suspend"));
  for (const part of running.parts) part.catchUp?.().catch(console.error);
  report({ kind: "running" });

  const reason = await running.failed;
  if (!running.isStopping)
    console.error(`${new Date().toISOString()} ${reason}\n${running.launched.vm.lastWords}`);
  await stop("kill");
  rmSync(yard.sockets, { recursive: true, force: true });
  await Promise.race([Promise.all([...clients].map((socket) => once(socket, "close"))), sleep(FAREWELL_MS)]);
}

escapeLog();
const [order] = (await once(process, "message")) as [StartOrder];
try {
  await supervise(order);
} catch (error) {
  console.error(error);
  await report({ kind: "failed", message: errorMessage(error), fix: (error as PinfoldError).fix });
  process.exitCode = 1;
}
process.exit();

import { openSync, writeSync } from "node:fs";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { portPath } from "../system/port.ts";
import { announceReady } from "../system/ready.ts";
import { Notifier } from "./notifier.ts";
import { Relay } from "./relay.ts";

const STDERR = 2;

interface Shared {
  device: number;
  changes: Int32Array;
}

/** Both threads block for ever, so neither could hear through its event loop that the other had failed. */
function forever(step: () => void): void {
  try {
    for (;;) step();
  } catch (error) {
    writeSync(STDERR, `${(error as Error).stack}\n`);
    process.kill(process.pid, "SIGKILL");
  }
}

if (isMainThread) {
  const shared: Shared = {
    device: openSync("/dev/fuse", "r+"),
    changes: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)),
  };
  const notifier = new Notifier(shared.device, openSync(portPath("share-notify"), "r+"), shared.changes);
  new Worker(__filename, { workerData: shared }).once("message", () => {
    announceReady();
    forever(() => notifier.serveSome());
  });
} else {
  const { device, changes }: Shared = workerData;
  const relay = new Relay(device, openSync(portPath("share"), "r+"), changes);
  parentPort?.postMessage("ready");
  Atomics.wait(changes, 0, 0);
  forever(() => relay.serveOne());
}

import { once } from "node:events";
import { constants, openSync, writeSync } from "node:fs";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { type Mailbox, Mounter, newMailbox } from "../dependencies/mounter.ts";
import { askBeforeRemovingPlaceholders } from "../dependencies/removal-hook.ts";
import { openHatch } from "../system/hatch.ts";
import { portPath } from "../system/port.ts";
import { announceReady } from "../system/ready.ts";
import { Notifier } from "./notifier.ts";
import { rehearse } from "./rehearsal.ts";
import { Relay } from "./relay.ts";
import { newStaleNodes, type StaleNodes } from "./stale-nodes.ts";

const STDERR = 2;

interface Shared {
  role: "relay" | "mounter";
  mailbox: Mailbox;
  device: number;
  stale: StaleNodes;
}

/** The threads block for ever, so none could hear through its event loop that another had failed. */
function forever(step: () => void): void {
  try {
    for (;;) step();
  } catch (error) {
    writeSync(STDERR, `${(error as Error).stack}\n`);
    process.kill(process.pid, "SIGKILL");
  }
}

if (isMainThread) {
  const shared = {
    device: openSync("/dev/fuse", constants.O_RDWR | constants.O_NONBLOCK),
    stale: newStaleNodes(),
    mailbox: newMailbox(),
  };
  const start = (role: Shared["role"]) => new Worker(__filename, { workerData: { ...shared, role } });
  const [relay, mounter] = [start("relay"), start("mounter")];
  const port = openSync(portPath("share-notify"), "r+");
  const notifier = new Notifier(shared.device, port, shared.stale, (roots) => mounter.postMessage(roots));
  Promise.all([once(relay, "message"), once(mounter, "message")]).then(() => {
    announceReady();
    forever(() => notifier.serveSome());
  });
} else if ((workerData as Shared).role === "relay") {
  const { device, stale, mailbox }: Shared = workerData;
  const relay = new Relay(device, openSync(portPath("share"), "r+"), openHatch(), stale, mailbox);
  rehearse();
  parentPort?.postMessage("ready");
  Atomics.wait(stale.count, 0, 0);
  forever(() => relay.serveOne());
} else {
  askBeforeRemovingPlaceholders();
  parentPort?.postMessage("ready");
  parentPort?.once("message", (roots: number[]) => {
    const mounter = new Mounter((workerData as Shared).mailbox, roots);
    forever(() => mounter.serveOne());
  });
}

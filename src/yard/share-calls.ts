import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "../host/lock.ts";
import type { LayerCall, Layers } from "../share/layers.ts";
import { connect } from "./client.ts";
import type { Yard } from "./paths.ts";

type Calls = Layers["calls"];

const STARTING_POLL_MS = 100;

/** Calls one of the share's layers: in the file server while the yard runs, else in this process. */
export async function layerCall<Name extends keyof Calls>(
  yard: Yard,
  name: Name,
  ...[params]: Parameters<Calls[Name]>
): Promise<Awaited<ReturnType<Calls[Name]>>> {
  type Result = Awaited<ReturnType<Calls[Name]>>;
  mkdirSync(yard.shareFolder, { recursive: true, mode: 0o700 });
  for (;;) {
    using supervisor = await connect(yard);
    if (supervisor) return (await supervisor.call("share.layer", { name, params })) as Result;
    // Holding the yard's lock keeps a file server from starting on the same records.
    using lock = tryLock(yard.lock);
    if (lock) return (await callWhileStopped(yard, { name, params })) as Result;
    await sleep(STARTING_POLL_MS);
  }
}

async function callWhileStopped(yard: Yard, call: LayerCall): Promise<unknown> {
  const [{ callLayer, stackLayers }, { layerOptions }, { readYardRecord }, { approvedConfig }] =
    await Promise.all([
      import("../share/layers.ts"),
      import("./layer-options.ts"),
      import("./record.ts"),
      import("./settings.ts"),
    ]);
  const shares = readYardRecord(yard)?.shares ?? [yard.repository, yard.worktrees];
  const layers = stackLayers(layerOptions(yard, shares, approvedConfig(yard)));
  try {
    return await callLayer(layers, call);
  } finally {
    for (const hook of layers.hooks) hook.close?.();
  }
}

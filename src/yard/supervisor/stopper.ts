import { existsSync } from "node:fs";
import { errorMessage } from "../../host/errors.ts";
import { currentImage } from "../../image/image.ts";
import { keyStore, openKeys } from "../keys.ts";
import type { Part } from "../part.ts";
import { cacheHome, type Yard } from "../paths.ts";
import { discardSavedState } from "../saved-state.ts";
import { checkFit, fitOf } from "./fit.ts";
import type { Launched } from "./launch-vm.ts";
import type { StartOrder } from "./orders.ts";
import { notYetInEffect } from "./pending-config.ts";
import { recordSuspension, saveMemory } from "./suspension.ts";

/** `shutdown` lets the containers stop and flushes the disk. `kill` only ends the VM. */
export type StopMode = "suspend" | "shutdown" | "kill";

/** How long containers get to stop, and the disk to be flushed. */
const STEP_TIMEOUT_MS = 60_000;
/** What can be read again is not saved. The kernel also forgets the files of the shares that are not in use. */
const FLUSH = "sync && echo 3 >/proc/sys/vm/drop_caches";
const CUT_OFF = "The host's disk is full, so what the yard had not yet written to its own disk is lost.";

/** The ways in which a running yard ends. A suspension that does not work becomes a shutdown. */
export class Stopper {
  constructor(
    private readonly yard: Yard,
    private readonly order: StartOrder,
    private readonly launched: Launched,
    private readonly parts: Part[],
  ) {}

  /** Gives lines for the user. */
  async stop(mode: StopMode): Promise<string[]> {
    const { vm } = this.launched;
    const notices: string[] = [];
    const explain = (error: unknown) => {
      console.error(error);
      discardSavedState(this.yard);
      notices.push(`The yard was shut down, not suspended: ${errorMessage(error)}.`);
    };
    const record =
      mode === "suspend" ? await this.unlessStalled(() => this.suspend()).catch(explain) : undefined;
    if (mode !== "kill" && !record) {
      await this.unlessStalled(() => this.settle()).catch(console.error);
      if (vm.isStalled) notices.push(CUT_OFF);
    }
    await vm[Symbol.asyncDispose]();
    for (const part of this.parts.toReversed()) await part.stop?.().catch(console.error);
    try {
      record?.();
    } catch (error) {
      explain(error);
    }
    return notices;
  }

  /** Ends the VM. Gives what completes the saved state, once the parts have stopped. */
  private async suspend(): Promise<() => void> {
    const { yard, order } = this;
    const { vm, guest, fit } = this.launched;
    await this.checkResumable();
    const keys = await openKeys();

    guest.hangUp();
    await guest.call("freeze", undefined, STEP_TIMEOUT_MS);
    const flushed = await guest.run({ where: "root", argv: ["sh", "-c", FLUSH], timeoutMs: STEP_TIMEOUT_MS });
    if (flushed.status !== 0) throw new Error("its disk could not be flushed");
    const parts = Object.assign({}, ...(await Promise.all(this.parts.map((part) => part.suspend?.()))));
    await guest.handOver(STEP_TIMEOUT_MS);
    const memory = await saveMemory(yard, vm, order.shape.memoryBytes);
    return () => recordSuspension(yard, keys, { fit, plugged: vm.plugged, parts, memory });
  }

  /** A state that the next start would refuse is not saved, and the containers then get to stop. */
  private async checkResumable(): Promise<void> {
    const { order } = this;
    if (keyStore().needsPassphrase) throw new Error("Pinfold's key is locked (see `pinfold key unlock`)");
    const newest = currentImage(cacheHome());
    checkFit(this.launched.fit, fitOf({ ...order, image: existsSync(newest.root) ? newest : order.image }));
    const { approvedConfig } = await import("../settings.ts");
    if (notYetInEffect(order.config, approvedConfig(this.yard)).length > 0)
      throw new Error("its new settings need a fresh start");
  }

  private async settle(): Promise<void> {
    const { guest } = this.launched;
    // A suspension may have got part of the way.
    guest.reopen();
    for (const programs of ["engine", "tiles"] as const)
      await guest.call("thaw", { programs }, STEP_TIMEOUT_MS);
    await Promise.all(this.parts.map((part) => part.settle?.().catch(console.error)));
    try {
      await guest.call("settle", undefined, STEP_TIMEOUT_MS);
    } catch (error) {
      // The agent flushes only once every container has stopped, and one may have a longer grace period.
      await guest.run({ where: "root", argv: ["sync"], timeoutMs: STEP_TIMEOUT_MS });
      throw error;
    }
  }

  private async unlessStalled<Result>(work: () => Promise<Result>): Promise<Result> {
    const { vm } = this.launched;
    const full = new Error("the host's disk is full");
    if (vm.isStalled) throw full;
    return await new Promise((resolve, reject) => {
      vm.onStall(() => reject(full));
      work().then(resolve, reject);
    });
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Guest } from "../vm/guest.ts";
import { askEngine } from "./api.ts";
import { type Container, inspectContainer } from "./containers.ts";

const MIN_INTERVAL_MS = 1000;
const MAX_PERIOD_MS = 60 * 60_000;
const MAX_AT_ONCE = 64;

/**
 * Stands in for a health check's `start_interval`, which Podman's Docker API lacks. Without it, a service
 * with a long `interval` would be called healthy only after all of that.
 */
export class StartChecks {
  private readonly checking = new Set<string>();

  constructor(private readonly guest: Guest) {}

  update(containers: Container[]): void {
    for (const { id, startIntervalMs } of containers) {
      if (!startIntervalMs || this.checking.has(id) || this.checking.size >= MAX_AT_ONCE) continue;
      this.checking.add(id);
      this.checkUntilStarted(id, Math.min(Math.max(startIntervalMs, MIN_INTERVAL_MS), MAX_PERIOD_MS))
        // The container has gone. If it has not, the engine's own timer still checks it.
        .catch(() => {})
        .finally(() => this.checking.delete(id));
    }
  }

  private async checkUntilStarted(id: string, intervalMs: number): Promise<void> {
    for (;;) {
      await sleep(intervalMs, undefined, { ref: false });
      const details = await inspectContainer(this.guest, id);
      // Only in the start period is a failure not counted against the container.
      const isEarly = Date.now() < details.startedAt + Math.min(details.startPeriodMs, MAX_PERIOD_MS);
      if (!isEarly || details.status !== "running" || details.health !== "starting") return;
      await askEngine(
        this.guest.connectToEngine(),
        `/v5.0.0/libpod/containers/${id}/healthcheck`,
        z.unknown(),
      );
    }
  }
}

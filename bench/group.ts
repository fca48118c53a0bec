import type { TestHost } from "../test/support/host.ts";
import type { Row } from "./rows.ts";
import type { StockVm } from "./stock/stock-vm.ts";

/** What a group of measurements is given. */
export interface Bench {
  /** The group's own. Its yards are destroyed when the group ends. */
  host: TestHost;
  /** The stock VM that all groups share. It is booted at the first call. */
  stock(): Promise<StockVm>;
  /** A further one, not yet started. The first of them becomes the shared one, and the rest end with the group. */
  newStock(): Promise<StockVm>;
  report(row: Row): void;
}

export type Group = (bench: Bench) => Promise<void>;

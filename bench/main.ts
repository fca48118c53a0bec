import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { printJson, printTable } from "../src/cli/terminal/output.ts";
import type { Shape } from "../src/vm/machine.ts";
import { checkedQemuVersion } from "../src/vm/qemu-version.ts";
import { TestHost } from "../test/support/host.ts";
import type { Bench } from "./group.ts";
import { GROUPS } from "./groups/index.ts";
import { judged, type Row, TABLE_HEAD, tableLines } from "./rows.ts";
import { installStock } from "./stock/install.ts";
import { StockVm } from "./stock/stock-vm.ts";

/** Yards outlive the command that starts them, so an interrupted run has to destroy its own. */
async function withHost<Result>(work: (host: TestHost) => Promise<Result>): Promise<Result> {
  const host = new TestHost();
  const interrupted = () => host.dispose().finally(() => process.exit(1));
  process.once("SIGINT", interrupted).once("SIGTERM", interrupted);
  try {
    return await work(host);
  } finally {
    process.off("SIGINT", interrupted).off("SIGTERM", interrupted);
    await host.dispose();
  }
}

/** Starts one yard, which leaves the template in the cache and shows what the stock VM has to match. */
async function defaultShape(host: TestHost): Promise<Shape> {
  const repository = host.repository();
  await repository.sh("true");
  return (await repository.json("status")).vm;
}

const { values: options, positionals } = parseArgs({
  options: { json: { type: "boolean" } },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !Object.hasOwn(GROUPS, name));
if (unknown) {
  console.error(`There is no group named ${unknown}. The groups are: ${Object.keys(GROUPS).join(", ")}.`);
  process.exit(2);
}

const [loadBefore] = loadavg();
const shape = await withHost(defaultShape);
const rows: (Row & { group: string })[] = [];
const failures: string[] = [];
const stocks: StockVm[] = [];

async function newStock(): Promise<StockVm> {
  const vm = new StockVm(await installStock(shape));
  stocks.push(vm);
  return vm;
}

async function stock(): Promise<StockVm> {
  if (stocks[0]) return stocks[0];
  const vm = await newStock();
  await vm.start();
  return vm;
}

const stopStocks = (kept: number) => Promise.all(stocks.splice(kept).map((vm) => vm[Symbol.asyncDispose]()));

for (const [group, measure] of Object.entries(GROUPS)) {
  if (positionals.length > 0 && !positionals.includes(group)) continue;
  const report: Bench["report"] = (row) => {
    rows.push({ group, ...row });
    for (const cells of tableLines(row)) console.error(`${group}: ${cells.filter(Boolean).join("  ")}`);
  };
  try {
    await withHost((host) => measure({ host, stock, newStock, report }));
    await stopStocks(1);
  } catch (error) {
    console.error(`The group ${group} failed:`, error);
    failures.push(group);
    await stopStocks(0);
  }
}
await stopStocks(0);

const [processor, qemu] = [`${cpus().length} × ${cpus()[0]?.model}`, await checkedQemuVersion()];
if (options.json) {
  printJson({ machine: { processor, qemu, loadBefore, ...shape }, rows: rows.map(judged), failures });
} else {
  console.log(`${processor}, QEMU ${qemu} (${shape.accelerator}), load ${loadBefore} before the run\n`);
  printTable([TABLE_HEAD, ...rows.flatMap(tableLines)]);
}
process.exit(failures.length > 0 ? 1 : 0);

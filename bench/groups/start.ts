import { succeeded, type TestRepository } from "../../test/support/host.ts";
import { percentOfCore, processesOf } from "../../test/support/processes.ts";
import type { Bench } from "../group.ts";
import { medians, pssMegabytes, seconds, untilIdle } from "../measure.ts";
import type { StockVm } from "../stock/stock-vm.ts";

const COUNT = 3;
const IDLE_MS = 10_000;
const ASK_ENGINE = ["curl", "--silent", "--fail", "--unix-socket", "/run/docker.sock", "http://engine/_ping"];

const run = async (repository: TestRepository, argv: string[]) =>
  succeeded(await repository.pinfold(["run", "--", ...argv]));

/** Starting, entering and keeping a yard. The same three VMs of each kind serve all rows. */
export async function start({ host, stock, newStock, report }: Bench): Promise<void> {
  const yards: TestRepository[] = [];
  const stocks: StockVm[] = [];
  const compare = (name: string, unit: string, sides: { yard: number; stock: number }, target: number) =>
    report({ name, unit, pinfold: sides.yard, against: [{ name: "stock VM", value: sides.stock, target }] });

  const startYard = () => {
    const repository = host.repository(`project-${yards.length}`);
    yards.push(repository);
    return seconds(() => run(repository, ASK_ENGINE));
  };
  const startStock = async () => {
    const vm = await newStock();
    stocks.push(vm);
    return await seconds(() => vm.start().then(() => vm.run(ASK_ENGINE)));
  };
  const first = await medians({ yard: startYard, stock: startStock }, { rounds: COUNT, warmUps: 0 });
  compare("new repository to first command, engine answering", "s", first, 10);

  await untilIdle();
  const statuses = await Promise.all(yards.map((repository) => repository.json("status")));
  const memory = {
    yard: pssMegabytes(statuses.flatMap(processesOf)),
    stock: pssMegabytes(stocks.flatMap((vm) => vm.pids)),
  };
  compare(`host memory (PSS) of ${COUNT} idle VMs`, "MB", memory, 2);

  const idle = await percentOfCore(statuses.flatMap(processesOf), IDLE_MS);
  report({ name: "CPU of an idle yard", unit: "% of a core", pinfold: idle / COUNT, atMost: 2 });

  const [repository, vm] = [yards[0] as TestRepository, await stock()];
  const sides = {
    yard: () => seconds(() => run(repository, ["true"])),
    stock: () => seconds(() => vm.run(["true"])),
  };
  compare("run -- true", "s", await medians(sides, { rounds: 11 }), 4);
}

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { savedFiles } from "../../src/yard/saved-state.ts";
import { exampleRepository } from "../../test/support/example.ts";
import { succeeded } from "../../test/support/host.ts";
import { yardPaths } from "../../test/support/in-vm.ts";
import { percentOfCore, processesOf } from "../../test/support/processes.ts";
import type { Bench } from "../group.ts";
import { median, seconds, untilIdle } from "../measure.ts";
import { installExample, START_EXAMPLE } from "../stock/example.ts";
import { StockVm } from "../stock/stock-vm.ts";

const ROUNDS = 3;
const WEB_PORT = 5173;
const POLL_MS = 20;
const PATIENCE_MS = 15 * 60_000;
const IDLE_MS = 10_000;

/** Through the web server and the API to the database and the cache. */
async function answers(port: number): Promise<void> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const ask = () =>
    fetch(`http://127.0.0.1:${port}/api/health`, { signal, headers: { connection: "close" } });
  while (!(await ask().catch(() => signal.throwIfAborted()))?.ok) await sleep(POLL_MS);
}

/** The example stack after `down`, against the same stack after a restart of the stock VM. */
export async function resume({ host, report }: Bench): Promise<void> {
  const { repository, stopRegistries } = await exampleRepository(host);
  const pinfold = async (...args: string[]) => succeeded(await repository.pinfold(args));
  await pinfold("up").finally(stopRegistries);
  const { vm: shape, ports } = await repository.json("status");
  const port: number = ports.find(({ guest }: { guest: number }) => guest === WEB_PORT).host;
  await answers(port);

  const samples = { down: [] as number[], saved: [] as number[], back: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    samples.down.push(await seconds(() => pinfold("down")));
    samples.saved.push(statSync(savedFiles(yardPaths(repository)).memory).size / 2 ** 20);
    samples.back.push(await seconds(() => Promise.all([pinfold("run", "--", "true"), answers(port)])));
  }
  await untilIdle();
  const idle = await percentOfCore(processesOf(await repository.json("status")), IDLE_MS);
  report({ name: "down, with the example stack", unit: "s", pinfold: median(samples.down) });
  report({ name: "its saved memory", unit: "MB", pinfold: median(samples.saved) });
  report({ name: "CPU of the idle example stack", unit: "% of a core", pinfold: idle });

  const install = await installExample(shape, repository);
  await pinfold("destroy", "--yes");
  await using vm = new StockVm(install);
  const restart = await seconds(async () => {
    await vm.start();
    await vm.ssh(START_EXAMPLE);
    await answers(await vm.forward(WEB_PORT));
  });
  const against = [{ name: "stock VM", value: restart, target: 10 }];
  report({
    name: "stopped example stack to its first answer",
    unit: "s",
    pinfold: median(samples.back),
    against,
  });
}

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A yard is idle once its engine's API service has ended, a minute after its last client. */
export const untilIdle = () => sleep(75_000);

export function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** How many seconds `work` takes. */
export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The median of each side's samples. The sides take turns, so that a busy spell falls on all of them. */
export async function medians<Side extends string>(
  sides: Record<Side, () => Promise<number>>,
  { rounds = 5, warmUps = 1 } = {},
): Promise<Record<Side, number>> {
  const runs = Object.entries<() => Promise<number>>(sides).map(([side, sample]) => ({
    side,
    sample,
    values: [] as number[],
  }));
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const { sample, values } of runs) values.push(await sample());
  }
  const entries = runs.map(({ side, values }) => [side, median(values.slice(warmUps))]);
  return Object.fromEntries(entries);
}

/** The proportional set size of some processes together: a page that n processes map counts 1/n for each. */
export function pssMegabytes(pids: number[]): number {
  const kilobytes = (pid: number) =>
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]);
  return pids.reduce((sum, pid) => sum + kilobytes(pid), 0) / 1024;
}

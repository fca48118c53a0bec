import { expect, test } from "vitest";
import { Lease } from "./lease.ts";

/** Asks again `gap` after each lease ends, and gives the leases. */
function use(lease: Lease, clock: { now: number }, duration: number, gap: number): number[] {
  const given: number[] = [];
  for (const end = clock.now + duration; clock.now < end; clock.now += gap + (given.at(-1) ?? 0)) {
    given.push(lease.next(clock.now, false));
  }
  return given;
}

test("a folder in constant use is seldom asked for, and one that is polled or briefly used always is", () => {
  const clock = { now: 10_000 };
  const lease = new Lease(() => 5);
  expect(Math.max(...use(lease, clock, 30, 0.05))).toBe(0);
  expect(Math.max(...use(lease, clock, 60_000, 100))).toBe(0);
  const busy = use(lease, clock, 10_000, 0.5);
  expect(busy.length).toBeLessThan(400);
  expect(Math.max(...busy)).toBeLessThanOrEqual(50);
});

test("there is no lease while something is being deleted, by path or from inside", () => {
  const clock = { now: 10_000 };
  let subfolders = 5;
  const lease = new Lease(() => subfolders);
  use(lease, clock, 1000, 1);
  expect(lease.next(clock.now, true)).toBe(0);
  expect(Math.max(...use(lease, clock, 900, 1))).toBe(0);
  expect(use(lease, clock, 1000, 1).at(-1)).toBeGreaterThan(0);
  subfolders--;
  expect(Math.max(...use(lease, clock, 900, 1))).toBe(0);
});

test("a few slow questions earn no lease", () => {
  expect(Math.max(...use(new Lease(() => 1), { now: 10_000 }, 500, 10))).toBe(0);
});

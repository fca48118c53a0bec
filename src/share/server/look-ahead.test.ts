import { mkdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TestGuest } from "../../../test/support/fuse-guest.ts";

const FILES = Array.from({ length: 40 }, (_, index) => `file-${index}`);

async function listedAfter(lookups: number): Promise<string[]> {
  using guest = new TestGuest();
  for (const folder of ["a/before", "b/before", "b/here/inner", "b/next/inner", "c/.git/objects", "d"])
    mkdirSync(`${guest.share}/${folder}`, { recursive: true });
  for (const name of FILES) writeFileSync(`${guest.share}/b/here/${name}`, "");
  await guest.told();
  const here = guest.walk("b/here");
  for (const name of FILES.slice(0, lookups)) guest.lookUp(here, name);
  const listed = () => guest.orders.flatMap((order) => order.list ?? []).map(({ folder }) => folder);
  await expect.poll(listed).toContain("/b/here");
  return listed().filter((folder) => folder !== "/b/here");
}

test("a few lookups have only their own folder listed", async () => {
  expect(await listedAfter(5)).toEqual([]);
});

test("many have the folders listed that come next in git's index, each after its parent", async () => {
  expect(await listedAfter(40)).toEqual(["/b/here/inner", "/b", "/b/next", "/b/next/inner", "", "/c", "/d"]);
});

test("no listing is ordered once a suspension has begun", async () => {
  using guest = new TestGuest();
  for (const name of FILES) mkdirSync(`${guest.share}/${name}`);
  for (const name of FILES) writeFileSync(`${guest.share}/${name}.txt`, "");
  await guest.told();
  for (const name of FILES) guest.lookUp(guest.root, `${name}.txt`);
  const listed = [];
  guest.onOrder = ({ list = [] }) => listed.push(...list);
  await guest.suspend();
  expect(listed).toEqual([]);
});

import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { buildOnce, cacheKey, discardEntry } from "./cache.ts";

vi.mock("node:fs/promises", { spy: true });

const root = mkdtempSync(join(tmpdir(), "pinfold-cache-"));
afterAll(() => rmSync(root, { recursive: true }));

const writeResult = async (draft: string) => writeFileSync(join(draft, "result"), "whole");

test("two builds at once share one", async () => {
  const folder = join(root, "shared");
  const onWait = vi.fn();
  const build = vi.fn(async (draft: string) => {
    await vi.waitFor(() => expect(onWait).toHaveBeenCalled());
    expect(existsSync(folder)).toBe(false);
    await writeResult(draft);
  });
  await Promise.all([buildOnce(folder, build, onWait), buildOnce(folder, build, onWait)]);
  expect(build).toHaveBeenCalledOnce();
  expect(readdirSync(folder)).toEqual(["result"]);
});

test("a build that fails leaves nothing", async () => {
  const build = (draft: string) => writeResult(draft).then(() => Promise.reject(new Error("no mirror")));
  await expect(buildOnce(join(root, "failed/entry"), build, () => {})).rejects.toThrow("no mirror");
  expect(readdirSync(join(root, "failed"))).toEqual(["entry.lock"]);
});

test("what a killed build left is deleted, not used", async () => {
  mkdirSync(join(root, "killed/entry.draft-old"), { recursive: true });
  writeFileSync(join(root, "killed/entry.draft-old/half"), "");
  await buildOnce(join(root, "killed/entry"), writeResult, () => {});
  expect(readdirSync(join(root, "killed"), { recursive: true }).sort()).toEqual([
    "entry",
    "entry.lock",
    "entry/result",
  ]);
});

test("an entry whose deletion is cut short is built again", async () => {
  const folder = join(root, "discarded/entry");
  await buildOnce(folder, writeResult, () => {});
  vi.mocked(rm).mockImplementationOnce(async (path) => {
    rmSync(join(String(path), "result"));
    throw new Error("killed");
  });
  await expect(discardEntry(folder)).rejects.toThrow("killed");
  await buildOnce(folder, writeResult, () => {});
  expect(readdirSync(dirname(folder), { recursive: true }).sort()).toEqual([
    "entry",
    "entry.lock",
    "entry/result",
  ]);
});

test("a key tells where one input ends and the next begins", () => {
  expect(cacheKey(["ab", "c"])).not.toBe(cacheKey(["a", "bc"]));
});

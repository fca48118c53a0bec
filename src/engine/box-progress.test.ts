import { expect, test, vi } from "vitest";
import { BoxProgress } from "./box-progress.ts";

const never = new Promise<void>(() => {});

test("a command that comes late hears the step under way, and those after it", () => {
  const progress = new BoxProgress();
  const tell = vi.fn();
  progress.begin("Pulling");
  progress.begin("Building");
  void progress.follow(never, tell);
  progress.begin("Installing");
  expect(tell.mock.calls).toEqual([["Building"], ["Installing"]]);
});

test("a command hears nothing of a box that is made, nor of a later one", async () => {
  const progress = new BoxProgress();
  const tell = vi.fn();
  progress.begin("Installing");
  progress.end();
  await progress.follow(Promise.resolve(), tell);
  progress.begin("Installing more");
  expect(tell).not.toHaveBeenCalled();
});

test("a command whose box failed gets the error, and hears no more", async () => {
  const progress = new BoxProgress();
  const tell = vi.fn();
  await expect(progress.follow(Promise.reject(new Error("denied")), tell)).rejects.toThrow("denied");
  progress.begin("Installing");
  expect(tell).not.toHaveBeenCalled();
});

import { expect, onTestFinished, test, vi } from "vitest";
import type { RunRequest } from "../../vm/guest.ts";
import type { Yard } from "../paths.ts";
import type { Launched } from "./launch-vm.ts";
import type { StartOrder } from "./orders.ts";
import { Stopper } from "./stopper.ts";

test("a shutdown flushes the disk though a container does not stop in time", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const steps: string[] = [];
  const guest = {
    reopen() {},
    async call(name: string) {
      if (name === "settle") throw new Error("no answer to settle");
    },
    run: async ({ argv }: RunRequest) => steps.push(...argv),
  };
  const vm = { onStall() {}, [Symbol.asyncDispose]: async () => steps.push("the VM ends") };

  await new Stopper({} as Yard, {} as StartOrder, { guest, vm } as unknown as Launched, []).stop("shutdown");
  expect(steps).toEqual(["sync", "the VM ends"]);
});

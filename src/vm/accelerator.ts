import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { PinfoldError } from "../host/errors.ts";
import { readRecord, writeRecord } from "../host/files.ts";
import type { Progress } from "../host/progress.ts";
import { type Accelerator, BARE_MACHINE, cpuArguments, kernelOptions } from "./machine.ts";
import { qemuIdentity } from "./qemu-version.ts";
import { spawnQemu } from "./vm.ts";

const ACCELERATORS = ["kvm", "hvf", "tcg"] as const;
const PROBE_MS = 6000;
const FORMAT = 1;

export interface Choice {
  accelerator: Accelerator;
  /** Why the VM is emulated, when nobody asked for that. */
  fallback?: string;
}

/** What `PINFOLD_ACCEL` asks for. */
export function forcedAccelerator(): Accelerator | undefined {
  const wanted = process.env.PINFOLD_ACCEL;
  const known = ACCELERATORS.find((name) => name === wanted?.toLowerCase());
  if (wanted && !known) {
    throw new PinfoldError(`PINFOLD_ACCEL is "${wanted}".`, "Set it to kvm, hvf or tcg, or leave it out.");
  }
  return known;
}

export function canOpenKvm(): boolean {
  try {
    accessSync("/dev/kvm", constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** /dev/kvm can open and still not run a guest. With no root to mount, a kernel that runs says so at once. */
function runsAGuest(accelerator: Accelerator, kernel: string): Promise<boolean> {
  const boot = ["-kernel", kernel, "-append", kernelOptions(accelerator).join(" "), "-serial", "stdio"];
  const args = [...BARE_MACHINE, "-machine", "q35", ...cpuArguments(accelerator), "-m", "256M", ...boot];
  const qemu = spawnQemu(args, ["ignore", "pipe", "ignore"]);
  const timer = setTimeout(() => qemu.kill("SIGKILL"), PROBE_MS);
  let output = "";
  qemu.stdout?.on("data", (bytes) => {
    output += bytes;
  });
  return new Promise((resolve) => {
    qemu.on("close", () => {
      clearTimeout(timer);
      resolve(output.includes("Unable to mount root"));
    });
  });
}

export async function chooseAccelerator(
  options: { cache: string; kernel: string; probeAgain?: boolean },
  progress: Progress,
): Promise<Choice> {
  const forced = forcedAccelerator();
  if (forced === "tcg") return { accelerator: forced };
  const wanted = forced ?? "kvm";
  const problem = await problemWith(wanted, options, progress);
  if (!problem) return { accelerator: wanted };
  if (!forced) return { accelerator: "tcg", fallback: problem };
  throw new PinfoldError(`PINFOLD_ACCEL is ${forced}, but ${problem}.`, "Leave it out, or set it to tcg.");
}

async function problemWith(
  accelerator: Accelerator,
  { cache, kernel, probeAgain }: Parameters<typeof chooseAccelerator>[0],
  progress: Progress,
): Promise<string | undefined> {
  if (accelerator === "kvm" && !canOpenKvm()) return "/dev/kvm is missing, or this user may not open it";
  const path = join(cache, `accelerator-${accelerator}.json`);
  const qemu = qemuIdentity();
  let answer = probeAgain ? undefined : readRecord<{ qemu: string; works: boolean }>(path, FORMAT);
  if (answer?.qemu !== qemu) {
    progress.stage(`Trying ${accelerator.toUpperCase()}`);
    answer = { qemu, works: await runsAGuest(accelerator, kernel) };
    mkdirSync(cache, { recursive: true });
    writeRecord(path, FORMAT, answer);
  }
  return answer.works ? undefined : `${accelerator.toUpperCase()} did not run a guest when it was tried`;
}

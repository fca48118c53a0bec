import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage, PinfoldError } from "../host/errors.ts";
import { type Lock, tryLock } from "../host/lock.ts";
import { suggestion } from "../host/nearest.ts";
import { escapeLine } from "../host/text.ts";
import type { Supervisor } from "../yard/client.ts";
import type { Yard } from "../yard/paths.ts";
import type { Finding } from "../yard/readiness.ts";
import { type Check, clip, type Verdict } from "./check.ts";
import { CHECKS } from "./checks/index.ts";
import { Trial } from "./trial.ts";

const MAX_EVIDENCE_LENGTH = 1000;
const LOCK_POLL_MS = 200;
const NOT_PROVEN =
  "Run `pinfold down --shutdown` and try again. If that does not help, run `pinfold destroy`.";

export interface Outcome {
  ok: boolean;
  checks: Finding[];
  /** What the yard had to tell the user meanwhile. */
  notices: string[];
}

/** @param only Ids, or the groups that are their first word. With none, every check. */
export function chooseChecks(only: string[] = []): Check[] {
  const isNamed = ({ id }: Check, name: string) => `${id}.`.startsWith(`${name}.`);
  const unknown = only.find((name) => !CHECKS.some((check) => isNamed(check, name)));
  if (unknown !== undefined) {
    const ids = CHECKS.map(({ id }) => id);
    const groups = ids.map((id) => id.replace(/\..*/, ""));
    throw new PinfoldError(
      `There is no check "${unknown}".${suggestion(unknown, [...groups, ...ids])}`,
      `The checks are ${ids.join(", ")}.`,
    );
  }
  return CHECKS.filter((check) => only.length === 0 || only.some((name) => isNamed(check, name)));
}

/** Rejects, having cleaned up, once `signal` is aborted. */
export async function runBattery(
  { yard, supervisor }: { yard: Yard; supervisor: Supervisor },
  checks: Check[],
  signal: AbortSignal,
): Promise<Outcome> {
  using _lock = await takeTurn(yard, signal);
  signal.throwIfAborted();
  await using trial = new Trial(yard, supervisor);
  const applicable = checks.filter((check) => check.applies?.(trial) ?? true);
  if (applicable.length === 0) throw new PinfoldError("None of these checks applies to this yard.");
  const aborted = new Promise<never>((_resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
  });
  const findings = await Promise.race([
    Promise.all(applicable.map((check) => attempt(check, trial))),
    aborted,
  ]);
  return { ok: findings.every(({ status }) => status !== "fail"), checks: findings, notices: trial.notices };
}

/** A run clears away what others have left, so two must not overlap. */
async function takeTurn(yard: Yard, signal: AbortSignal): Promise<Lock> {
  for (;;) {
    const lock = tryLock(join(yard.folder, "verify.lock"));
    if (lock) return lock;
    await sleep(LOCK_POLL_MS, undefined, { signal });
  }
}

async function attempt(check: Check, trial: Trial): Promise<Finding> {
  const { status, evidence, fix } = await check.run(trial).catch(
    (error): Verdict => ({
      status: "fail",
      evidence: `not proven: ${errorMessage(error)}`,
      fix: (error as PinfoldError).fix ?? NOT_PROVEN,
    }),
  );
  const shown = (text: string) => escapeLine(clip(text, MAX_EVIDENCE_LENGTH));
  return { id: check.id, status, evidence: shown(evidence), fix: fix && shown(fix) };
}

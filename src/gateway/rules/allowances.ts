import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PinfoldError } from "../../host/errors.ts";
import { readRecord, writeRecord } from "../../host/files.ts";
import { canonicalHost } from "./names.ts";
import { isPreset, type PresetName } from "./preset-names.ts";
import { type Endpoint, isCurrent, isPort, type Rule, WEB_PORTS } from "./rule.ts";
import { formatTarget, type Target } from "./target.ts";

const FORMAT = 1;

export type Terms = Pick<Rule, "expires" | "private" | "to">;

/** One thing that the admin has allowed: a preset, or one port of a host. */
export type Allowance = { preset: PresetName; expires?: number } | (Endpoint & Terms);

/** Checked by hand, because loading a schema library would be part of every start. */
function parseAllowance(record: Record<string, unknown>): Allowance | undefined {
  const { preset, host, port, expires, private: mayBePrivate, to } = record;
  if (expires !== undefined && typeof expires !== "number") return undefined;
  if (typeof preset === "string") return isPreset(preset) ? { preset, expires } : undefined;
  if (typeof host !== "string" || !canonicalHost(host.replace(/^\*\./, "")) || !isPort(port))
    return undefined;
  const rule = { host, port, expires, private: mayBePrivate === true || undefined };
  if (to === undefined) return rule;
  const pinned: Record<string, unknown> = Object(to);
  if (typeof pinned.host !== "string" || !isPort(pinned.port)) return undefined;
  return { ...rule, to: { host: pinned.host, port: pinned.port } };
}

/** A host with no port means the web's two, and the port that it is pinned to. */
export function allowancesFor(target: Target, terms: Terms = {}): Allowance[] {
  if ("preset" in target) return [{ ...target, expires: terms.expires }];
  const ports = target.port ? [target.port] : [...WEB_PORTS, ...(terms.to ? [terms.to.port] : [])];
  return [...new Set(ports)].map((port) => ({ host: target.host, port, ...terms }));
}

/** The allowances of one yard. Each has a file of its own, so two commands at once lose nothing. */
export class AllowanceStore {
  private readonly folder: string;

  constructor(networkFolder: string) {
    this.folder = join(networkFolder, "rules");
  }

  /** Those that have not lapsed. Throws if any file is damaged. */
  list(): Allowance[] {
    const now = Date.now();
    return this.all().filter((allowance) => isCurrent(allowance, now));
  }

  /** Replaces an earlier allowance of the same preset, or the same host and port. */
  add(allowance: Allowance): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeRecord(this.fileOf(allowance), FORMAT, allowance);
  }

  /** A host with no port stands for all its ports. Gives what was removed. */
  remove(target: Target): Allowance[] {
    const removed = this.all().filter((allowance) => isNamedBy(target, allowance));
    for (const allowance of removed) rmSync(this.fileOf(allowance), { force: true });
    return removed;
  }

  private all(): Allowance[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => this.read(join(this.folder, name)) ?? [])
      .sort((left, right) => formatTarget(left).localeCompare(formatTarget(right), "en", { numeric: true }));
  }

  private read(file: string): Allowance | undefined {
    const record = readRecord<Record<string, unknown>>(file, FORMAT);
    if (record === undefined) return undefined;
    const allowance = parseAllowance(record);
    if (allowance && this.fileOf(allowance) === file) return allowance;
    throw new PinfoldError(`${file} is damaged: it is not a rule.`, "Delete it, and allow the host again.");
  }

  private fileOf(allowance: Allowance): string {
    const hash = createHash("sha256").update(formatTarget(allowance)).digest("hex");
    return join(this.folder, `${hash.slice(0, 32)}.json`);
  }
}

function isNamedBy(target: Target, allowance: Allowance): boolean {
  if ("preset" in target) return "preset" in allowance && allowance.preset === target.preset;
  if ("preset" in allowance || allowance.host !== target.host) return false;
  return target.port === undefined || target.port === allowance.port;
}

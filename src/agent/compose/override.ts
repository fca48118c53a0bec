import { createHash } from "node:crypto";
import { START_INTERVAL_LABEL } from "../../link/stack.ts";
import { quote } from "../system/shell.ts";
import type { Port, Project, Service } from "./project.ts";

/** What keeps a worktree's stack apart from the others. */
export interface Separation {
  /** Goes on the end of every name. */
  suffix: string;
  /** The port in the VM that stands in for one that the compose file publishes. */
  portFor(published: number): number;
}

/** A value that replaces the compose file's, where Compose would merge the two. */
class Replacement {
  constructor(readonly value: unknown) {}
}

type Settings = Record<string, unknown>;

/** Project names are narrower than folder names, so a name that had to change gets a mark of its own. */
export function suffixOf(worktree: string): string {
  const plain = worktree.toLowerCase().replace(/[^a-z0-9_-]/g, "");
  if (plain === worktree) return `-${plain}`;
  return `-${plain}${createHash("sha256").update(worktree).digest("hex").slice(0, 6)}`;
}

/** A compose file to lay over the project's own. */
export function overrideFor(project: Project, separation?: Separation): string {
  const services = mapValues(project.services, (service) => ({
    ...healthCheckForPodman(service),
    ...(separation && separateService(service, separation)),
  }));
  const rename = (kind: "volumes" | "networks") =>
    mapValues(project[kind] ?? {}, ({ name, external }, key) =>
      separation && !external && name !== `${project.name}_${key}` ? { name: name + separation.suffix } : {},
    );
  return toYaml({ services, volumes: rename("volumes"), networks: rename("networks") });
}

/**
 * Podman 5.4's Docker API is too old for `start_interval`, and splits each argument of a `CMD` check at
 * its spaces.
 */
function healthCheckForPodman({ healthcheck }: Service): Settings {
  if (!healthcheck) return {};
  const { start_interval, ...check } = healthcheck;
  const [kind, ...argv] = check.test ?? [];
  const wouldBeSplit = kind === "CMD" && argv.some((word) => !/^\S+$/.test(word));
  if (wouldBeSplit) check.test = ["CMD-SHELL", argv.map(quote).join(" ")];
  return {
    ...((wouldBeSplit || start_interval) && { healthcheck: new Replacement(check) }),
    ...(start_interval && { labels: { [START_INTERVAL_LABEL]: String(milliseconds(start_interval)) } }),
  };
}

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Reads a duration as Go prints it, such as "1m30.5s". */
function milliseconds(duration: string): number {
  const parts = [...duration.matchAll(/([\d.]+)(\D+)/g)];
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

function separateService(service: Service, { suffix, portFor }: Separation): Settings {
  const { container_name: name, networks = {}, ports } = service;
  const move = (port: Port): Port => {
    const published = Number.parseInt(port.published ?? "", 10);
    // A range leaves the choice to the engine, and so does no number at all.
    const isFixed = published > 0 && String(published) === port.published;
    return { ...port, published: isFixed ? String(portFor(published)) : undefined };
  };
  return {
    ...(ports && { ports: new Replacement(ports.map(move)) }),
    ...(name && {
      container_name: name + suffix,
      networks: mapValues(networks, () => ({ aliases: [name] })),
    }),
  };
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From, key: string) => To) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** JSON is YAML, all but the tag. */
function toYaml(value: unknown): string {
  if (value instanceof Replacement) return `!override ${JSON.stringify(value.value)}`;
  if (typeof value !== "object" || value === null || Array.isArray(value)) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${toYaml(item)}`);
  return `{${entries.join(", ")}}`;
}

import { isIPv4 } from "node:net";
import * as z from "zod";
import { START_INTERVAL_LABEL } from "../link/stack.ts";
import type { Guest } from "../vm/guest.ts";
import { askEngine } from "./api.ts";

const MAX_CONTAINERS = 1000;

/** Go writes an empty list or map as null. */
const listOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((list) => list ?? []);
const mapOf = <Item extends z.ZodType>(item: Item) =>
  z
    .record(z.string(), item)
    .nullish()
    .transform((map) => map ?? {});

const port = z.int().min(0).max(65_535);

export interface Container {
  id: string;
  name: string;
  /** For a container that Compose keeps running for a service. `folder` is the project's. */
  compose?: { project: string; service: string; folder: string };
  /** The TCP ports that it publishes: `guest` in the VM leads to `target` in the container. */
  ports: { guest: number; target: number }[];
  networks: { name: string; address: string; aliases: string[] }[];
  startIntervalMs?: number;
}

const containerId = z.string().regex(/^[0-9a-f]{64}$/);

const listedContainer = z.object({
  Id: containerId,
  Names: listOf(z.string()),
  Labels: mapOf(z.string()),
  Ports: listOf(z.object({ PrivatePort: port, PublicPort: port.optional(), Type: z.string() })),
  NetworkSettings: z
    .object({ Networks: mapOf(z.object({ IPAddress: z.string(), Aliases: listOf(z.string()) })) })
    .nullish(),
});

function composeOf(labels: Record<string, string>): Container["compose"] {
  const label = (name: string) => labels[`com.docker.compose.${name}`];
  const [project, service, folder] = [label("project"), label("service"), label("project.working_dir")];
  return project && service && folder && label("oneoff") !== "True"
    ? { project, service, folder }
    : undefined;
}

function toContainer(listed: z.output<typeof listedContainer>): Container {
  return {
    id: listed.Id,
    name: listed.Names[0]?.replace(/^\//, "") ?? "",
    compose: composeOf(listed.Labels),
    startIntervalMs: Number(listed.Labels[START_INTERVAL_LABEL]) || undefined,
    ports: listed.Ports.flatMap(({ PrivatePort, PublicPort, Type }) =>
      Type === "tcp" && PublicPort ? [{ guest: PublicPort, target: PrivatePort }] : [],
    ),
    networks: Object.entries(listed.NetworkSettings?.Networks ?? {})
      .map(([name, { IPAddress, Aliases }]) => ({ name, address: IPAddress, aliases: Aliases }))
      .filter(({ address }) => isIPv4(address)),
  };
}

/** The answer to `/containers/json`: the running containers. */
export const containerList = z.array(listedContainer.transform(toContainer)).max(MAX_CONTAINERS);

/** The answer to `/libpod/networks/json`, as the names of the networks that the box can use. */
export const openNetworks = z
  .array(z.object({ name: z.string(), internal: z.boolean(), dns_enabled: z.boolean() }))
  .transform((all) => new Set(all.filter((it) => it.dns_enabled && !it.internal).map(({ name }) => name)));

const NANOSECONDS_PER_MS = 1e6;

const containerDetails = z
  .object({
    Name: z.string(),
    Config: z.object({
      Labels: mapOf(z.string()),
      Healthcheck: z.object({ StartPeriod: z.number().optional() }).nullish(),
    }),
    State: z.object({
      Status: z.string(),
      ExitCode: z.int(),
      StartedAt: z.string(),
      Health: z.object({ Status: z.string(), Log: listOf(z.object({ Output: z.string() })) }).nullish(),
    }),
  })
  .transform(({ Name, Config, State }) => ({
    service: composeOf(Config.Labels)?.service ?? Name,
    status: State.Status,
    exitCode: State.ExitCode,
    startedAt: Date.parse(State.StartedAt),
    startPeriodMs: (Config.Healthcheck?.StartPeriod ?? 0) / NANOSECONDS_PER_MS,
    health: State.Health?.Status ?? "",
    lastCheck: State.Health?.Log.at(-1)?.Output ?? "",
  }));

export type ContainerDetails = z.output<typeof containerDetails>;

export function inspectContainer(guest: Guest, id: string): Promise<ContainerDetails> {
  const path = `/containers/${containerId.parse(id)}/json`;
  return askEngine(guest.connectToEngine(), path, containerDetails);
}

/** The answer to `/libpod/images/NAME/json`. */
export const imageDetails = z
  .object({ Id: containerId, Config: z.object({ Env: listOf(z.string()) }) })
  .transform(({ Id, Config }) => ({ id: Id, env: Config.Env }));

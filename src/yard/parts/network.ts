import type { Socket } from "node:net";
import type { Config } from "../../config/schema.ts";
import { restartEngineService, wakeEngineService } from "../../engine/service.ts";
import { Denials, explainDenials } from "../../gateway/denials.ts";
import { hostNetwork } from "../../gateway/dial/network.ts";
import { Diversions } from "../../gateway/diversions.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { ConnectionLog } from "../../gateway/log.ts";
import { PortForwarder, type PublishedPort, type WantedPort } from "../../gateway/ports.ts";
import type { SavedAddresses } from "../../gateway/resolver.ts";
import { AllowanceStore } from "../../gateway/rules/allowances.ts";
import { loadPolicy } from "../../gateway/rules/policy.ts";
import { presetWith } from "../../gateway/rules/presets.ts";
import type { Rule } from "../../gateway/rules/rule.ts";
import { reachOfTile, type TileAccess } from "../../gateway/rules/tile-access.ts";
import { type Rehearsal, SecretKeeper } from "../../gateway/secrets/keeper.ts";
import { environmentOf, sameName } from "../../gateway/secrets/secret.ts";
import { SecretStore } from "../../gateway/secrets/store.ts";
import { streamOver } from "../../host/channel-stream.ts";
import type { Channel } from "../../link/channel.ts";
import { furnish, hostAuthorities } from "../furnish.ts";
import { openKeys } from "../keys.ts";
import { packageSettingsOf } from "../package-settings.ts";
import { type Part, type PartContext, whileOpen } from "../part.ts";

export type NetworkPart = Awaited<ReturnType<typeof startNetwork>>;

/** What a resumed yard goes on with. */
interface SavedNetwork {
  addresses: SavedAddresses;
  ports: PublishedPort[];
  mirror?: string;
}

/** The gateway, its rules and its log, and the ports that are forwarded from the host. */
export async function startNetwork(context: PartContext) {
  const { yard, fail } = context;
  const saved = context.resumed?.network as SavedNetwork | undefined;
  const store = new AllowanceStore(yard.networkFolder);
  const settings = packageSettingsOf(yard);
  const log = new ConnectionLog(yard.networkFolder);
  const denials = new Denials();
  const diversions = new Diversions();
  const keeper = new SecretKeeper({ keys: openKeys, addedAuthorities: () => hostAuthorities(settings) });
  const gateway = new Gateway({
    port: context.ports.net,
    hatch: context.vm.hatch,
    network: hostNetwork,
    keeper,
    addresses: saved?.addresses,
    onLost: (reason) => fail(`the VM's network agent is gone: ${reason}`),
    record(entry) {
      if (entry.verdict === "allowed" || (!diversions.take(entry) && denials.add(entry))) log.add(entry);
    },
  });
  const forwarder = new PortForwarder((socket, port) => gateway.carryIn(socket, port));

  let config = context.config.network;
  let problems: string[] = [];
  let loading = Promise.resolve();
  const secretStore = new SecretStore(yard.networkFolder);
  const reload = () => {
    loading = loading.then(async () => {
      const policy = await loadPolicy(store, config, settings);
      const kept = secretStore.load();
      problems = [...policy.problems, ...kept.problems];
      // A damaged secret may have had a mode that limited one of the rules.
      gateway.setRules(kept.problems.length > 0 ? [] : policy.rules, kept.secrets);
    });
    return loading;
  };

  let furnishedEnv: Record<string, string> = {};
  let furnished: string | undefined;
  let furnishing = Promise.resolve();
  /** Asks the VM only if something has changed, so a mode can be switched off whatever the VM does. */
  const refurnish = () => {
    const { secrets } = keeper;
    const wanted = JSON.stringify([config.registry_mirror, secrets.map(({ authority }) => authority)]);
    if (wanted === furnished) return Promise.resolve();
    furnished = wanted;
    furnishing = furnishing
      .catch(() => {})
      .then(async () => {
        furnishedEnv = await furnish(
          { guest: context.guest, gateway, settings },
          config.registry_mirror,
          secrets,
        );
      });
    furnishing.catch(() => {
      furnished = undefined;
    });
    return furnishing;
  };

  const refresh = () =>
    reload()
      .then(refurnish)
      .then(() => afterReload());

  gateway.setRules([], secretStore.load().secrets);
  // Working a preset out may take running npm, which a command that needs no network should not wait for.
  reload()
    .then(() => gateway.tellGuest("begin", undefined))
    .catch((error) => fail(error.message));
  await refurnish();
  // Only now, since it reads its settings once.
  if (!saved) wakeEngineService(context.guest);
  else if (saved.mirror !== config.registry_mirror) restartEngineService(context.guest).catch(console.error);
  const asBefore = (port: WantedPort) => ({
    ...port,
    prefer: port.prefer ?? saved?.ports.find(({ guest }) => guest === port.guest)?.host,
  });
  let afterReload = async () => {};

  return {
    /** Forwards exactly these guest ports from now on, and gives the host ports that they got. */
    publish: (ports: WantedPort[]) => forwarder.publish(ports.map(asBefore)),

    /** What tiles need of the relay in the VM. */
    relay: gateway as Pick<Gateway, "tellGuest" | "carryIn">,

    /** From now on the gateway serves exactly these tiles, by name. It closes what they may no longer have. */
    setTiles(tiles: ReadonlyMap<string, TileAccess>): Promise<void> {
      const given = [...tiles];
      loading = loading.then(async () => {
        const reaches = given.map(
          async ([name, access]) => [name, await reachOfTile(access, settings)] as const,
        );
        gateway.setTiles(new Map(await Promise.all(reaches)));
      });
      return loading;
    },

    /** The variables of a tile with a network: those that name the files in SETTINGS_DIR, and placeholders. */
    tileEnvironment: (granted: string[]): Record<string, string> => ({
      ...furnishedEnv,
      ...environmentOf(
        keeper.secrets.filter((secret) => granted.some((name) => sameName(name, secret.name))),
      ),
    }),

    /** For the one part that has to know when the admin has changed a rule or a secret. */
    onReload(listener: () => Promise<void>): void {
      afterReload = listener;
    },

    calls: {
      "net.reload": refresh,
      /** Also brings the log's file up to date. */
      "net.open": () => {
        log.flush();
        return gateway.openConnections;
      },
    },
    streams: {
      /** A connection to a port of the VM's loopback, with no listener on the host. */
      "net.inbound": (channel: Channel, { port }: { port: number }) =>
        gateway.carryIn(streamOver(channel) as Socket, port),
      /** A rule that is stored nowhere. */
      "net.borrow": (channel: Channel, rule: Rule) => whileOpen(channel, gateway.borrowRule(rule)),
      "net.rehearse": (channel: Channel, rehearsal: Rehearsal) =>
        whileOpen(channel, keeper.rehearse(rehearsal)),
      /** Sends the denials of these hosts as notes, and keeps them out of the log. */
      "net.divert": (channel: Channel, { hosts }: { hosts: string[] }) =>
        whileOpen(
          channel,
          diversions.add(hosts, (entry) => channel.note(entry)),
        ),
    },

    catchUp: refresh,
    async beforeCommand(request) {
      const env = { ...furnishedEnv, ...environmentOf(keeper.secrets) };
      request.env = { ...env, ...request.env };
      const remarksSince = keeper.remarks.watch();
      const deniedSince = denials.watch();
      return async (exitCode) => {
        const denied = exitCode === 0 ? [] : deniedSince();
        const lines = await explainDenials(denied, (host) => presetWith(host, settings));
        return [...lines, ...(lines.length > 0 ? problems : []), ...remarksSince(exitCode !== 0)];
      };
    },
    status: async () => ({ ports: forwarder.published, notices: problems }),
    async reconfigure({ network }: Config) {
      const mirrorChanged = network.registry_mirror !== config.registry_mirror;
      config = network;
      await reload();
      if (!mirrorChanged) return;
      await refurnish();
      await restartEngineService(context.guest);
    },
    async suspend() {
      const [addresses, ports] = [await gateway.suspend(), forwarder.published];
      return { network: { addresses, ports, mirror: config.registry_mirror } satisfies SavedNetwork };
    },
    async stop() {
      gateway.close();
      await forwarder.publish([]);
      log.flush();
    },
  } satisfies Part & Record<"publish" | "relay" | "setTiles" | "tileEnvironment" | "onReload", unknown>;
}

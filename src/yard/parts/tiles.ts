import { readCeiling } from "../../config/ceiling.ts";
import type { Config } from "../../config/schema.ts";
import { registriesConf } from "../../gateway/settings/guest-settings.ts";
import { bridgeChannels } from "../../link/bridge.ts";
import type { Channel } from "../../link/channel.ts";
import type { ExecRequest } from "../../link/exec.ts";
import { CODE_DIR } from "../../link/tiles.ts";
import { type Ruling, recordRuling } from "../../tiles/decisions.ts";
import { LIST_NESTED, parseNested } from "../../tiles/nested.ts";
import { TileAgent } from "../../tiles/running/agent.ts";
import { Fleet, type Identities } from "../../tiles/running/fleet.ts";
import { GatewaySockets } from "../../tiles/running/gateway-socket.ts";
import { type ProbeRequest, Probes } from "../../tiles/running/probe.ts";
import { TileStore } from "../../tiles/store.ts";
import { surveyOf } from "../../tiles/view.ts";
import { collectOutput } from "../../vm/guest.ts";
import { keyStore } from "../keys.ts";
import type { Part, PartContext } from "../part.ts";
import { policyFiles } from "../paths.ts";
import { resourcesOf } from "../resources.ts";
import type { CommandNote } from "../supervisor/command.ts";
import type { NetworkPart } from "./network.ts";

const LISTING_TIMEOUT_MS = 60_000;

/** Runs the tiles. A yard that has none asks nothing of the VM. */
export async function startTiles(context: PartContext, network: NetworkPart) {
  const { yard, guest, fail } = context;
  const store = new TileStore(yard.tilesFolder);
  let { config } = context;
  const agent = new TileAgent({
    guest,
    onGateway: (channel, tile) => sockets.accept(channel, tile),
  });
  const fleet = new Fleet({
    ...{ store, agent, fail, relay: network.relay, resources: resourcesOf(context) },
    networkEnv: (secrets) => network.tileEnvironment(secrets),
    registries: () => registriesConf(config.network.registry_mirror),
    setAccess: (tiles) => network.setTiles(tiles),
    policyFiles: policyFiles(),
  });
  const sockets: GatewaySockets = new GatewaySockets({
    orderOf: (tile) => fleet.orderOf(tile),
    dial: (tile) => agent.open("call", { tile }),
    audit: store.audit,
  });
  const probes = new Probes({ agent, relay: network.relay });

  // Grants may have gone while the VM was suspended. Its tiles are still frozen.
  const suspended = context.resumed?.tiles as Identities | undefined;
  if (suspended) await fleet.sweep(suspended);
  else if (fleet.hasWork()) fleet.sweep().catch(console.error);
  await fleet.update();
  network.onReload(() => fleet.update().catch(console.error));
  keyStore().onUnlock(() =>
    fleet.update((tile) => fleet.statuses[tile]?.state === "failed").catch(console.error),
  );

  return {
    calls: {
      "tiles.survey": () => surveyOf(store, policyFiles(), fleet.statuses),
      /** Carries out what has been stored about a tile, and returns when that is done or has failed. */
      "tiles.attend": (tile: string) => fleet.attend(tile),
      /** Returns once a tile that is starting has started or failed. */
      "tiles.settled": async (tile: string) => {
        // A policy that has only just changed must hold for the command that is about to run.
        await fleet.update();
        await fleet.settled(tile);
      },
      /** Takes a grant away. Done here, so that a command that is killed does not leave it half done. */
      "tiles.withdraw": async (ruling: Ruling) => {
        await fleet.halt(ruling.tile);
        await recordRuling(store, ruling, readCeiling(policyFiles()));
        await fleet.attend(ruling.tile);
        return true;
      },
      "tiles.forget": (tile: string) => fleet.forget(tile),
      "tiles.probe": (request: ProbeRequest) => probes.run(request),
      "tiles.nested": async (tile: string) => {
        const request: ExecRequest = { where: "root", argv: LIST_NESTED, cwd: CODE_DIR, env: {} };
        const channel = agent.open("exec", { tile, request });
        channel.end();
        return parseNested((await collectOutput(channel, "podman", LISTING_TIMEOUT_MS)).stdout);
      },
    },
    streams: {
      "tiles.exec": (client: Channel, { tile, ...request }: ExecRequest & { tile: string }) => {
        const command = agent.open("exec", { tile, request });
        bridgeChannels(client, command);
        command.onNote = () => {};
        client.note({ started: true } satisfies CommandNote);
      },
    },
    async status() {
      const own = Object.entries(fleet.statuses).flatMap(([tile, { ports }]) =>
        ports.map((port) => ({ ...port, tile })),
      );
      return { ports: [...(await network.status()).ports, ...own] };
    },
    async reconfigure(approved: Config) {
      config = approved;
    },
    async suspend() {
      await fleet.release();
      return { tiles: agent.wasStarted ? fleet.identities : undefined };
    },
    settle: () => fleet.stopAll(),
    stop: () => fleet.release(),
  } satisfies Part;
}

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../config/schema.ts";
import { BoxProgress } from "../../engine/box-progress.ts";
import { ContainerCensus } from "../../engine/census.ts";
import { ContainerWatch } from "../../engine/container-watch.ts";
import { type Container, inspectContainer } from "../../engine/containers.ts";
import { type BoxRecipe, isDefaultBox, makeBox } from "../../engine/custom-box.ts";
import { addressOf, PublishedPorts } from "../../engine/published-ports.ts";
import { type SavedNames, ServiceNames } from "../../engine/service-names.ts";
import { StartChecks } from "../../engine/start-checks.ts";
import type { WantedPort } from "../../gateway/ports.ts";
import { errorMessage, PinfoldError } from "../../host/errors.ts";
import type { ExecRequest } from "../../link/exec.ts";
import type { Part, PartContext, Say } from "../part.ts";
import type { NetworkPart } from "./network.ts";

/** How long a command waits for ports and names to catch up with the containers. */
const CATCH_UP_MS = 5000;

/** What a resumed yard goes on with. */
interface SavedStack {
  names: SavedNames;
  ports: WantedPort[];
  /** Absent if the box may differ from it. */
  recipe?: BoxRecipe;
  /** The containers had changed since the names and ports were worked out. */
  isStale: boolean;
}

/** The box that the config asks for, and the containers' ports and names. */
export async function startStack(
  { yard, guest, shares, config, resumed }: PartContext,
  network: NetworkPart,
) {
  const saved = resumed?.stack as SavedStack | undefined;
  let containersPorts = saved?.ports ?? [];
  const listeners = new Set<Say>();
  const say = (line: string) => {
    for (const listener of listeners) listener(line);
  };
  const ports = new PublishedPorts(network.publish, ({ guest, host }) =>
    say(`Port ${guest} of the yard is on the host's localhost:${host}.`),
  );
  const names = new ServiceNames(guest, yard.worktrees, saved?.names);
  const startChecks = new StartChecks(guest);
  const census = new ContainerCensus(guest);
  const watch = new ContainerWatch(guest, async (containers) => {
    census.expire();
    startChecks.update(containers);
    containersPorts = containers.flatMap((container) => container.ports.map(({ guest }) => ({ guest })));
    await Promise.all([ports.set("containers", containersPorts), names.update(containers)]);
  });
  const catchUp = () => watch.busy && Promise.race([watch.settled(), sleep(CATCH_UP_MS, 0, { ref: false })]);

  const hostPortsOf = ({ ports: published }: Container) =>
    published.flatMap(({ guest, target }) => {
      const host = ports.hostPortOf(guest);
      return host ? [{ target, guest, host, url: addressOf(host, target) }] : [];
    });

  let recipe: BoxRecipe = saved?.recipe ?? { packages: [] };
  let recipeOfBox = saved ? saved.recipe : recipe;
  /** Undefined while the box may differ from the recipe. */
  let boxMade: Promise<void> | undefined = recipeOfBox && Promise.resolve();
  let boxTurn: Promise<unknown> = Promise.resolve();
  const boxProgress = new BoxProgress();

  async function configure({ box: { ports: declared, ...wanted } }: Config): Promise<void> {
    if (!isDeepStrictEqual(recipe, wanted)) boxMade = undefined;
    recipe = wanted;
    await ports.set(
      "config",
      declared.map((guest) => ({ guest })),
    );
  }

  /** A download that the gateway denied is the likeliest failure, so the gateway gets to explain it. */
  async function remakeBox(request: ExecRequest): Promise<void> {
    const explain = await network.beforeCommand({ ...request });
    try {
      const order = { guest, recipe, shares, say: (step: string) => boxProgress.begin(step) };
      recipeOfBox = undefined;
      await makeBox(order);
      recipeOfBox = order.recipe;
    } catch (error) {
      boxMade = undefined;
      const denials = await explain(1);
      throw new PinfoldError(errorMessage(error), denials.join("\n") || (error as PinfoldError).fix);
    } finally {
      boxProgress.end();
    }
  }

  function ensureBox(request: ExecRequest, tell: Say): Promise<void> {
    boxMade ??= boxTurn.then(() => remakeBox(request));
    boxTurn = boxMade.catch(() => {});
    return boxProgress.follow(boxMade, tell);
  }

  await ports.set("containers", containersPorts);
  await configure(config);
  if (saved?.isStale) watch.refresh();
  return {
    calls: {
      /** Has the next command check the box against its recipe. Says whether there is anything to check. */
      "stack.recheckBox": () => {
        if (!isDefaultBox(recipe)) boxMade = undefined;
        return boxMade === undefined;
      },
      "stack.inspect": (id: string) => inspectContainer(guest, id),
      /** By container, once they are in effect. */
      "stack.ports": async () =>
        (await watch.refresh()).flatMap((container) =>
          hostPortsOf(container).map((port) => ({ id: container.id, ...port })),
        ),
      /** Stopped ones too. While nothing changes, the VM is not asked. */
      "stack.containers": async () =>
        (await census.list()).map((container) => ({ ...container, ports: hostPortsOf(container) })),
    },

    async beforeCommand(request, tell) {
      listeners.add(tell);
      const finish = async () => {
        await Promise.all([catchUp(), ports.set(request, [])]);
        listeners.delete(tell);
        census.expire();
        return [];
      };
      try {
        await Promise.all([request.where === "box" && ensureBox(request, tell), catchUp()]);
        request.hostsFile = await names.hostsFileFor(request.cwd);
        for (const { guest, host } of await ports.set(request, request.publish ?? [])) {
          if (host === guest) tell(`Port ${guest} is published on the host: ${addressOf(host, guest)}`);
        }
      } catch (error) {
        await finish();
        throw error;
      }
      return finish;
    },
    reconfigure: configure,
    suspend: async () => ({
      stack: {
        names: names.save(),
        ports: containersPorts,
        recipe: recipeOfBox,
        isStale: watch.busy,
      } satisfies SavedStack,
    }),
  } satisfies Part;
}

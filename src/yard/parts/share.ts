import type { Config } from "../../config/schema.ts";
import { PinfoldError } from "../../host/errors.ts";
import type { Attempt } from "../../host/wall/attempts.ts";
import type { ExecRequest } from "../../link/exec.ts";
import { attachDependencies } from "../../share/dependencies/attach.ts";
import { readOutsideSettings } from "../../share/guard/outside.ts";
import type { LayerCall } from "../../share/layers.ts";
import { ServerProcess } from "../../share/server/server-process.ts";
import { layerOptions } from "../layer-options.ts";
import type { Part, PartContext } from "../part.ts";

/** Of a command line, as the journal keeps it. */
const MAX_COMMAND_LENGTH = 1000;

/** Starts the file server, and resolves once every share is mounted in the VM at its host path. */
export async function startShare(context: PartContext) {
  const { yard, shares, config, guest, vm, ports, resumed, loaded, fail } = context;
  // A resumed VM may be running already, and Node reads ahead.
  const early = ((ports.share.read() as Buffer | null) ?? Buffer.alloc(0)).toString("base64");
  const resumes = resumed && { digest: resumed.share as string, early };
  const server = new ServerProcess(ports.share, ports["share-notify"], vm.hatch, {
    shares,
    stateFolder: yard.shareFolder,
  });
  try {
    await server.call("start", { ...layerOptions(yard, shares, config), resumes });
    await loaded;
    await server.call(resumes ? "goOn" : "mount");
    await attachDependencies(server, guest);
  } catch (error) {
    await server.stop();
    throw error;
  }
  server.ended.then((how) => fail(`its file server ended (${how})`));
  let isSuspending = false;

  return {
    calls: {
      "share.layer": (call: LayerCall) => server.call("layer", call),
      "share.attempt": (what: Attempt) => server.call("attempt", what),
    },
    beforeCommand: async ({ argv, title = argv.join(" ") }: ExecRequest) => {
      const replaced = server.replacedShare();
      if (replaced) {
        fail(`${replaced} was replaced`);
        throw new PinfoldError(
          `${replaced} was replaced on the host, so the yard has stopped.`,
          "Run the command again, which starts the yard.",
        );
      }
      const outside = readOutsideSettings(yard.repository);
      await server.call("beforeCommand", { command: title.slice(0, MAX_COMMAND_LENGTH), outside });
      return () => server.call("afterCommand");
    },
    status: () => server.call("status"),
    reconfigure: (approved: Config) => server.call("reconfigure", approved),
    suspend: async () => {
      isSuspending = true;
      return { share: await server.call("suspend") };
    },
    settle: async () => {
      if (isSuspending) await server.call("goOn");
    },
    stop: async () => {
      if (isSuspending) await server.call("finishSuspending").catch(console.error);
      await server.stop();
    },
  } satisfies Part;
}

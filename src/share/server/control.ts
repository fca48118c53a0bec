import { mkdirSync, realpathSync } from "node:fs";
import type { Duplex } from "node:stream";
import type { Config } from "../../config/schema.ts";
import { openWatcher } from "../disk/system.ts";
import { callLayer, type LayerCall, type LayerOptions, stackLayers } from "../layers.ts";
import { FileServer, type FileServerOptions } from "./file-server.ts";

export type StartOptions = Omit<LayerOptions, "invalidate" | "claim"> & Pick<FileServerOptions, "resumes">;

export interface Surroundings extends Pick<FileServerOptions, "hatch" | "report" | "fail"> {
  requests: Duplex;
  notifications: Duplex;
}

/** Starts serving, and gives what the supervisor may ask of the file server from then on. */
export function startServing(options: StartOptions, surroundings: Surroundings) {
  mkdirSync(options.stateFolder, { recursive: true, mode: 0o700 });
  let started: FileServer | undefined;
  const layers = stackLayers({
    ...options,
    invalidate: (path) => started?.invalidate(path),
    claim: (path) => started?.claim(path),
  });
  const watcher = openWatcher(options.shares);
  const server = new FileServer({
    ...surroundings,
    ...layers,
    shares: options.shares,
    stateFolder: realpathSync(options.stateFolder),
    resumes: options.resumes,
    watcher,
  });
  started = server;

  const calls = {
    mount: () => server.mount(),
    suspend: () => watcher.flush().then(() => server.suspend()),
    finishSuspending: () => server.finishSuspending(),
    goOn: () => {
      server.goOn();
      return server.settle();
    },
    beforeCommand: async ({ command, outside }: { command: string } & Pick<LayerOptions, "outside">) => {
      await watcher.flush();
      layers.calls["guard.outside"](outside);
      return server.beforeCommand(command);
    },
    afterCommand: () => server.afterCommand(),
    status: (): object => {
      const reports: { notices?: string[] }[] = server.between(() =>
        layers.hooks.map((hook) => hook.status?.() ?? {}),
      );
      const notices = reports.flatMap((report) => report.notices ?? []);
      return Object.assign({ fileServer: { pid: process.pid, ...server.figures() } }, ...reports, {
        notices,
      });
    },
    reconfigure: async (config: Config) => {
      server.between(() => layers.hooks.map((hook) => hook.reconfigure?.(config)));
      await server.settle();
    },
    layer: async (call: LayerCall) => {
      await watcher.flush();
      const result = await server.between(() => callLayer(layers, call));
      await server.settle();
      return result;
    },
  };
  return { calls, close: () => server.close() };
}

export type FileServerCalls = ReturnType<typeof startServing>["calls"];

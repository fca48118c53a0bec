import { existsSync } from "node:fs";
import type { Server } from "node:net";

const CHECK_MS = 2000;

/**
 * Listens again when the socket is deleted, as by a clean-up of /tmp. Otherwise the yard would hold its lock
 * out of reach, and every command would wait for it for ever.
 */
export function keepSocket(server: Server, path: string, makeFolder: () => void): void {
  server.on("error", console.error);
  setInterval(() => {
    if (!server.listening || existsSync(path)) return;
    try {
      makeFolder();
      server.close().listen(path);
    } catch {
      // The next command says what is wrong with the folder.
    }
  }, CHECK_MS).unref();
}

import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import ssh2, { type Connection } from "ssh2";
import { forwardFromBox, forwardPort } from "./forward.ts";
import type { Identity } from "./identity.ts";
import { isOwner } from "./protocol.ts";
import { type Destination, serveSession } from "./session.ts";

/**
 * The SSH protocol ends here, on the host. The yard gets a command's bytes, as from `pinfold run`, and so
 * not even root in the VM can open a channel to the client or ask it for anything.
 */

/** There is no listener for `request`, so ssh2 refuses to forward a port or a socket from the yard (`ssh -R`). */
function serveClient(client: Connection, destination: Destination): void {
  client.on("session", (accept) => serveSession(accept(), destination));
  client.on("tcpip", (accept, reject, { destIP, destPort }) =>
    forwardPort({ accept, reject }, destIP, destPort, destination).catch(reject),
  );
  client.on("openssh.streamlocal", (accept, reject, { socketPath }) =>
    forwardFromBox({ accept, reject }, [socketPath], destination).catch(reject),
  );
}

/**
 * Serves one connection. Resolves when the client has gone.
 * @param enter Called once the client has proved who it is.
 */
export function serveSsh(wire: Duplex, identity: Identity, enter: () => Destination): Promise<void> {
  const key = ssh2.utils.parseKey(identity.client.public);
  if (key instanceof Error) throw key;
  // A pipe needs no probing, and a client that the user has suspended would be thrown out.
  ssh2.Server.KEEPALIVE_CLIENT_INTERVAL = 0;
  return new Promise((resolve, reject) => {
    wire.on("end", resolve).on("close", resolve);
    const server = new ssh2.Server({ hostKeys: [identity.server.private] }, (client) => {
      client.on("error", reject);
      client.on("authentication", (context) =>
        isOwner(context, [key]) ? context.accept() : context.reject(["publickey"]),
      );
      client.on("ready", () => serveClient(client, enter()));
    });
    server.injectSocket(wire as Socket);
  });
}

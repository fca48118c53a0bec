import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { errorCode, lacksIpv6 } from "../host/errors.ts";
import type { Trial } from "./trial.ts";

const MAX_HEARD = 100;
const MAX_MESSAGE_BYTES = 100;

/** One port of the host's loopback, in TCP and UDP, IPv4 and IPv6, until the trial ends. */
export class Listener {
  /** The first line of each connection and datagram. A silent connection counts as an empty one. */
  readonly heard: string[] = [];
  port = 0;
  hasIpv6 = true;

  private constructor(private readonly trial: Pick<Trial, "defer">) {}

  static async start(trial: Pick<Trial, "defer">): Promise<Listener> {
    for (;;) {
      const listener = new Listener(trial);
      try {
        await listener.listen("127.0.0.1", "udp4");
        await listener.listen("::1", "udp6");
        return listener;
      } catch (error) {
        // The port was free for TCP over IPv4 only.
        if (errorCode(error) === "EADDRINUSE" && listener.port !== 0) continue;
        if (listener.port === 0 || !lacksIpv6(error)) throw error;
        listener.hasIpv6 = false;
        return listener;
      }
    }
  }

  private async listen(address: string, type: "udp4" | "udp6"): Promise<void> {
    const server = createServer((socket) => this.accept(socket));
    this.trial.defer(() => server.close());
    await once(server.listen(this.port, address), "listening");
    this.port = (server.address() as AddressInfo).port;
    const datagrams = createSocket(type, (bytes) => this.hear()(bytes));
    this.trial.defer(() => datagrams.close());
    await once(datagrams.bind(this.port, address), "listening");
  }

  private accept(socket: Socket): void {
    const said = this.hear();
    socket.unref().on("error", () => {});
    socket.once("data", (bytes: Buffer) => {
      said(bytes);
      socket.destroy();
    });
  }

  /** Counts an arrival, and gives a function that takes what it says. */
  private hear(): (bytes: Buffer) => void {
    if (this.heard.length >= MAX_HEARD) return () => {};
    const at = this.heard.push("") - 1;
    return (bytes) => {
      this.heard[at] = bytes.toString("utf8", 0, MAX_MESSAGE_BYTES).trim();
    };
  }
}

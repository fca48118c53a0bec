import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { ServerChannel } from "ssh2";
import { write } from "../../src/ssh/protocol.ts";
import { runningContainer } from "./containers.ts";
import type { Dial } from "./dial.main.ts";

/** Makes the connections of `ssh -L` from inside a container, so that `localhost` is the container's own. */
export class Dialer {
  private helper: Promise<ChildProcess> | undefined;
  private readonly waiting = new Map<number, (socket?: Socket) => void>();
  private lastId = 0;

  constructor(private readonly container: string) {}

  /** Undefined if nothing answers there. */
  async dial(host: string, port: number): Promise<Socket | undefined> {
    this.helper ??= this.start();
    const helper = await this.helper.catch(() => this.forget());
    if (!helper) return undefined;
    const request: Dial = { id: ++this.lastId, host, port };
    return await new Promise((resolve) => {
      this.waiting.set(request.id, resolve);
      helper.send(request);
    });
  }

  close(): void {
    this.helper?.then(
      (helper) => helper.kill(),
      () => {},
    );
  }

  private async start(): Promise<ChildProcess> {
    const { State } = await runningContainer(this.container);
    const args = [`--net=/proc/${State.Pid}/ns/net`, process.execPath, join(__dirname, "dial.cjs")];
    return spawn("nsenter", args, { stdio: ["ignore", "inherit", "inherit", "ipc"] })
      .on("message", (id, socket) => {
        this.waiting.get(id as number)?.(socket as Socket | undefined);
        this.waiting.delete(id as number);
      })
      .on("error", () => this.forget())
      .on("exit", () => this.forget());
  }

  private forget(): undefined {
    this.helper = undefined;
    for (const resolve of this.waiting.values()) resolve();
    this.waiting.clear();
  }
}

/** Either side may finish sending and still listen. */
export async function relay(channel: ServerChannel, socket: Socket): Promise<void> {
  socket.allowHalfOpen = true;
  socket.on("error", () => channel.close());
  channel.on("close", () => socket.destroySoon()).pipe(socket);
  try {
    for await (const bytes of socket.iterator({ destroyOnReturn: false }))
      await write(channel, "stdout", bytes);
    channel.eof();
    // `ssh -W` leaves the closing to the server.
    if (!channel.readableEnded) await once(channel, "end");
  } catch {
    // The connection has broken.
  }
  channel.close();
}

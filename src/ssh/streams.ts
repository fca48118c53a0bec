import type { ServerChannel } from "ssh2";
import type { Channel } from "../link/channel.ts";
import { type Stream, write } from "./protocol.ts";

/** The way to the SSH client. ssh2 can have only one write waiting on a channel, stdout's or stderr's. */
export class Outlet {
  private last: Promise<void> = Promise.resolve();

  constructor(private readonly stream: ServerChannel) {
    // A write to a channel that the client has closed.
    for (const target of [stream, stream.stderr]) target.on("error", () => {});
  }

  write(name: Stream, bytes: Buffer | string): void {
    this.afterwards(() => write(this.stream, name, bytes));
  }

  /** Runs `step` once all that was written before has been sent. */
  afterwards(step: () => unknown): void {
    this.last = this.last.then(async () => void (await step()));
  }
}

/** Sends what the SSH client writes into the yard, with back-pressure. */
export function feed(stream: ServerChannel, channel: Channel): void {
  stream.on("data", (bytes: Buffer) => channel.write(bytes) || stream.pause());
  stream.on("end", () => channel.end());
  channel.onDrain = () => stream.resume();
}

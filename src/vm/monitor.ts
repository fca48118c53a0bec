import type { Socket } from "node:net";
import { createInterface } from "node:readline";

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** A QMP client. QEMU answers commands in the order in which it got them. */
export class Monitor {
  private readonly pending: Pending[] = [];

  constructor(private readonly socket: Socket) {
    createInterface(socket)
      .on("line", (line) => this.receive(line))
      .on("error", () => {});
    socket.on("close", () => {
      for (const { reject } of this.pending.splice(0)) reject(new Error("QEMU has ended"));
    });
    this.execute("qmp_capabilities").catch(() => {});
  }

  execute(command: string, parameters: object = {}): Promise<unknown> {
    if (this.socket.destroyed) return Promise.reject(new Error("QEMU has ended"));
    this.socket.write(`${JSON.stringify({ execute: command, arguments: parameters })}\n`);
    return new Promise((resolve, reject) => this.pending.push({ resolve, reject }));
  }

  private receive(line: string): void {
    let message: { return?: unknown; error?: { desc?: string } };
    try {
      message = Object(JSON.parse(line));
    } catch {
      this.socket.destroy();
      return;
    }
    if (message.error) this.pending.shift()?.reject(new Error(`QEMU: ${message.error.desc}`));
    else if ("return" in message) this.pending.shift()?.resolve(message.return);
  }
}

import type { Channel } from "./channel.ts";
import { Output } from "./exec.ts";
import { FrameReader, ProtocolError } from "./frames.ts";

export type OutputHandler = (stream: "stdout" | "stderr", bytes: Buffer) => void;

/** Returns what to call with each piece of a command's channel data. */
export function outputReader(onOutput: OutputHandler, onExit: (status: number) => void): Channel["onData"] {
  const reader = new FrameReader((_id, kind, payload) => {
    if (kind === Output.stdout) onOutput("stdout", payload);
    else if (kind === Output.stderr) onOutput("stderr", payload);
    else if (kind === Output.exit && payload.length === 1) onExit(payload.readUInt8());
    else throw new ProtocolError("a command's output is malformed");
  });
  return (bytes) => reader.push(bytes);
}

import { type Channel, parseJson } from "./channel.ts";
import type { Link } from "./link.ts";

/** What opens a channel: the name of a call or a stream, and its parameters. */
export interface Request {
  name: string;
  params?: unknown;
}

/** The other end refused or failed a call, or went away. `message` and `fix` are its words. */
export class CallError extends Error {
  constructor(
    message: string,
    readonly fix?: string,
  ) {
    super(message);
  }
}

const MAX_REPLY_BYTES = 16 << 20;

/** Makes a call: the reply is one JSON value, `{ result }` or `{ error, fix }`, and then the end. */
export function call(link: Link, request: Request, timeoutMs?: number): Promise<unknown> {
  const channel = link.open(request);
  channel.end();
  const timer = timeoutMs && setTimeout(() => channel.reset(`no answer to ${request.name}`), timeoutMs);
  const chunks: Buffer[] = [];
  let length = 0;
  channel.onData = (bytes) => {
    length += bytes.length;
    if (length > MAX_REPLY_BYTES) return channel.reset(`the answer to ${request.name} is too long`);
    chunks.push(Buffer.from(bytes));
    channel.consumed(bytes.length);
  };
  return new Promise<Buffer>((resolve, reject) => {
    channel.onClose = (reason) => {
      clearTimeout(timer);
      if (reason === undefined) resolve(Buffer.concat(chunks));
      else reject(new CallError(reason));
    };
  }).then(unwrapReply);
}

function unwrapReply(bytes: Buffer): unknown {
  const { result, error, fix } = Object(parseJson(bytes));
  if (typeof error !== "string") return result;
  throw new CallError(error, typeof fix === "string" ? fix : undefined);
}

export type CallHandlers = Record<string, (params: never) => unknown>;
export type StreamHandlers = Record<string, (channel: Channel, params: never) => void | Promise<void>>;

/** Serves a trusted peer: parameters are handed on unchecked. The host never serves the VM with this. */
export function serve(calls: CallHandlers, streams: StreamHandlers) {
  return async (channel: Channel, request: unknown): Promise<void> => {
    const { name, params } = request as { name: string; params: never };
    const stream = streams[name];
    try {
      if (stream) return await stream(channel, params);
      const handler = calls[name];
      if (!handler) throw new Error(`there is no call named ${name}`);
      reply(channel, { result: await handler(params) });
    } catch (error) {
      const { message, fix } = error as CallError;
      if (stream) channel.reset(fix ? `${message}\n${fix}` : message);
      else reply(channel, { error: message, fix });
    }
  };
}

function reply(channel: Channel, value: object): void {
  channel.write(Buffer.from(JSON.stringify(value)));
  channel.end();
}

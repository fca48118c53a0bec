import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type IncomingHttpHeaders, type IncomingMessage, request as requestOverHttp1 } from "node:http";
import {
  connect as connectHttp2,
  createSecureServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
} from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { connect as connectSocket, createServer, type Socket } from "node:net";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { decode, encode } from "dns-packet";
import { onTestFinished } from "vitest";
import { Servers } from "../../../test/support/network/servers.ts";
import { Keys } from "../../keys/keys.ts";
import { bridgeSocket } from "../../link/bridge.ts";
import { hostNetwork } from "../dial/network.ts";
import { Gateway } from "../gateway.ts";
import type { LogEntry } from "../log.ts";
import { testPort } from "../port.fixture.ts";
import type { Rule } from "../rules/rule.ts";
import { issueCertificates } from "./certificates.ts";
import { createSecret } from "./create.ts";
import { SecretKeeper } from "./keeper.ts";
import type { Secret } from "./secret.ts";
import { parseTerms, type TermsRequest } from "./terms.ts";

export const HOST = "api.corp.test";
const HOSTS = [
  HOST,
  "other.corp.test",
  "github.com",
  "api.github.com",
  "api.anthropic.com",
  "api.openai.com",
];
const service = await issueCertificates(HOSTS);
export const SERVICE_CA = service.authority;
export const HOUR_MS = 3_600_000;

export type Handler = (request: Http2ServerRequest, response: Http2ServerResponse) => unknown;
export type Version = "http/1.1" | "h2";

export interface Asking {
  method?: string;
  path?: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface Opening {
  status: number;
  headers: IncomingHttpHeaders;
  stream: Readable;
  trailers(): object;
}

interface Options {
  /** The newest version that the service speaks. */
  serves?: Version;
  trusted?: string[];
  environment?: NodeJS.ProcessEnv;
  /** What names resolve to, where no rule pins them. */
  zone?: Record<string, string[]>;
}

/** A gateway with no VM. The test plays the guest, and every name leads to one service on the loopback. */
export async function gatewayBefore(
  handler: Handler,
  { serves = "h2", trusted = [SERVICE_CA], environment = {}, zone = {} }: Options = {},
) {
  const arrived: Http2ServerRequest[] = [];
  const listener: Handler = (request, response) => {
    arrived.push(request);
    handler(request, response);
  };
  const identity = { key: service.key, cert: service.certificate };
  const server =
    serves === "h2"
      ? createSecureServer({ ...identity, allowHTTP1: true }, listener)
      : createHttpsServer(identity, listener as never);
  const servers = new Servers();
  const port = await servers.listen(server);

  const keys = new Keys(randomBytes(32));
  const keeper = new SecretKeeper({ keys: async () => keys, addedAuthorities: () => trusted });
  const log: LogEntry[] = [];
  const { guest, guestEnd, ...vm } = testPort();
  const network = { ...hostNetwork, environment, resolve: async (name: string) => zone[name] ?? [] };
  const gateway = new Gateway({
    ...vm,
    network,
    keeper,
    record: (entry) => log.push(entry),
    onLost() {},
  });
  const pins: Rule[] = HOSTS.map((host) => ({ host, port: 443, to: { host: "127.0.0.1", port } }));
  gateway.setRules(pins);
  onTestFinished(() => {
    gateway.close();
    servers.close();
  });

  const setSecrets = (...secrets: Secret[]) => gateway.setRules(pins, secrets);

  /** Its mode is on. */
  async function addSecret(request: TermsRequest = { name: "key", hosts: [HOST] }) {
    const value = `made-up+${randomBytes(24).toString("base64")}`;
    const created = await createSecret(parseTerms(request, keeper.secrets), value, keys);
    const secret = { ...created, expires: Date.now() + HOUR_MS };
    setSecrets(...keeper.secrets, secret);
    return { secret, value, placeholder: secret.placeholder };
  }

  async function lookUp(name: string): Promise<string | undefined> {
    const channel = guest.open({ query: encode({ questions: [{ name, type: "A" }] }).toString("base64") });
    channel.end();
    const { answers = [] } = decode(await new Promise<Buffer>((resolve) => (channel.onData = resolve)));
    return answers[0]?.type === "A" ? answers[0].data : undefined;
  }

  /** Gives a port of the loopback whose connections are caught as the VM would catch them. */
  async function entrance(host: string, toPort = 443, tile?: string): Promise<number> {
    const address = await lookUp(host);
    const relay = (socket: Socket) => bridgeSocket(guest.open({ address, port: toPort, tile }), socket);
    return await servers.listen(createServer({ allowHalfOpen: true, noDelay: true }, relay));
  }

  const dial = async (...target: Parameters<typeof entrance>) =>
    connectSocket(await entrance(...target), "127.0.0.1");

  /** One connection, which trusts the service's CA and the yard's. */
  async function connect(version: Version = "http/1.1", host = HOST, tile?: string) {
    const ca = [SERVICE_CA, ...keeper.secrets.map(({ authority }) => authority)];
    const wire = (await dial(host, 443, tile)).on("error", () => {});
    const socket = connectTls({
      socket: wire,
      servername: host,
      ca,
      ALPNProtocols: [version],
    });
    await once(socket, "secureConnect");
    const isDecrypted = socket.getPeerX509Certificate()?.toString().trim() !== service.certificate;
    const closed = new Promise((resolve) => socket.on("error", () => {}).on("close", resolve));
    const open = version === "h2" ? http2Client(socket, host) : http1Client(socket, host);
    const ask = async (asking: Asking = {}) => {
      const { stream, trailers, ...head } = await open(asking);
      return { ...head, body: await text(stream), trailers: trailers() };
    };
    return { wire, socket, closed, isDecrypted, open, ask };
  }

  return {
    gateway,
    keeper,
    servers,
    server,
    port,
    pins,
    arrived,
    log,
    setSecrets,
    addSecret,
    lookUp,
    entrance,
    dial,
    connect,
  };
}

function http1Client(socket: Socket, host: string) {
  return async ({ body, headers, ...asking }: Asking = {}): Promise<Opening> => {
    const all = {
      host,
      connection: "keep-alive",
      ...(body && { "transfer-encoding": "chunked" }),
      ...headers,
    };
    const request = requestOverHttp1({ ...asking, headers: all, createConnection: () => socket });
    request.on("error", () => {}).end(body);
    const [stream] = (await once(request, "response")) as [IncomingMessage];
    return {
      status: stream.statusCode ?? 0,
      headers: stream.headers,
      stream,
      trailers: () => stream.trailers,
    };
  };
}

function http2Client(socket: Socket, host: string) {
  const session = connectHttp2(`https://${host}`, { createConnection: () => socket }).on("error", () => {});
  return async ({ method = "GET", path = "/", headers, body }: Asking = {}): Promise<Opening> => {
    const stream = session.request({ ":method": method, ":path": path, ...headers }, { endStream: !body });
    if (body) stream.end(body);
    let trailers = {};
    stream.on("trailers", (arrived) => (trailers = arrived));
    const [head] = await Promise.race([
      once(stream, "response"),
      once(stream, "close").then(() => Promise.reject(new Error("no reply"))),
    ]);
    return { status: head[":status"], headers: head, stream, trailers: () => trailers };
  };
}

import { once } from "node:events";
import { chmodSync } from "node:fs";
import {
  createServer,
  request as forward,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";

/** Docker and Podman clients attach the user's registry logins to pulls, pushes and builds in these. */
const LOGIN_HEADER = /^(x-registry-auth|x-registry-config|authorization)$/i;
/** A login, and BuildKit's sessions, through which an engine can ask the client for files and credentials. */
const REFUSED_PATH = /^(\/v[\w.-]+)?(\/libpod)?\/(auth|session|grpc)(\?|$)/;
const REFUSAL = JSON.stringify({
  message: "Pinfold keeps the host's logins out of the yard: run this in the box",
});

function headersWithoutLogins({ rawHeaders }: IncomingMessage): [string, string][] {
  const pairs = rawHeaders.flatMap((name, at) => (at % 2 === 0 ? [[name, rawHeaders[at + 1]]] : []));
  return (pairs as [string, string][]).filter(([name]) => !LOGIN_HEADER.test(name));
}

/** Offers the yard's engine to clients on the host, on a socket that only this user can open. */
export async function serveEngineSocket(path: string, connectToEngine: () => Duplex): Promise<Server> {
  const server = createServer({ requestTimeout: 0, requireHostHeader: false }, (request, response) => {
    if (REFUSED_PATH.test(request.url ?? ""))
      response.writeHead(403, { "content-type": "application/json" }).end(REFUSAL);
    else relayRequest(request, response, connectToEngine());
  });
  server.on("upgrade", (request: IncomingMessage, client: Socket, head: Buffer) => {
    client.on("error", () => {});
    if (REFUSED_PATH.test(request.url ?? "")) client.end(`HTTP/1.1 403 Forbidden\r\n\r\n${REFUSAL}`);
    else relayStream(request, client, head, connectToEngine());
  });
  await once(server.listen(path), "listening");
  chmodSync(path, 0o600);
  return server;
}

function relayRequest(request: IncomingMessage, response: ServerResponse, engine: Duplex): void {
  const { method, url: path } = request;
  const headers = Object.fromEntries(headersWithoutLogins(request));
  const upstream = forward({ method, path, headers, createConnection: () => engine as Socket }, (reply) => {
    try {
      delete reply.headers.connection;
      response.writeHead(reply.statusCode ?? 0, reply.headers).flushHeaders();
    } catch {
      // The engine's status or a header was not valid HTTP.
      response.destroy();
    }
    pipeline(reply, response, () => {});
  });
  upstream.on("error", () => response.destroy());
  // An engine that changes protocol unasked raises no error.
  upstream.on("close", () => response.headersSent || response.destroy());
  response.on("close", () => engine.destroy());
  request.pipe(upstream);
}

/** `attach` and `exec` turn the connection into a raw stream. */
function relayStream(request: IncomingMessage, client: Socket, head: Buffer, engine: Duplex): void {
  const headers = headersWithoutLogins(request).map(([name, value]) => `${name}: ${value}\r\n`);
  engine.write(`${request.method} ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`, "latin1");
  if (head.length > 0) engine.write(head);
  client.pipe(engine).pipe(client);
  engine.on("error", () => client.destroy());
  client.on("close", () => engine.destroy());
}

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, expect, test } from "vitest";
import { serveEngineSocket } from "./host-socket.ts";

const folder = mkdtempSync(join(tmpdir(), "pinfold-socket-"));
const [socketPath, enginePath] = [join(folder, "host"), join(folder, "engine")];

/** Everything that reached the far side. */
let received = "";
const engine = createServer((_request, response) => response.end("{}")).listen(enginePath);
engine.on("upgrade", (_request, socket) =>
  socket.end("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: tcp\r\n\r\n"),
);
engine.on("connection", (socket) => socket.on("data", (bytes) => (received += bytes)));
const server = await serveEngineSocket(socketPath, () => connect(enginePath));

beforeEach(() => {
  received = "";
});
afterAll(() => {
  server.close();
  engine.close();
  rmSync(folder, { recursive: true, force: true });
});

async function post(path: string, headers: Record<string, string>, body = "") {
  const call = request({ socketPath, path, method: "POST", headers, agent: false }).end(body);
  const [response] = await Promise.race([once(call, "response"), once(call, "upgrade")]);
  return response.destroy().statusCode;
}

const logins = { "X-Registry-Auth": "made-up", "x-registry-config": "made-up" };

test.each([
  [logins, 200],
  [{ ...logins, Connection: "Upgrade", Upgrade: "tcp" }, 101],
])("a host client's registry logins do not reach the yard: %j", async (headers, status) => {
  expect(await post("/v1.41/images/create?fromImage=x", headers)).toBe(status);
  expect(received).toContain("/images/create");
  expect(received).not.toContain("made-up");
});

test.each([
  ["/v1.41/auth", {}],
  ["/session", { Connection: "Upgrade", Upgrade: "h2c" }],
])("%s is refused", async (path, headers) => {
  expect(await post(path, headers, '{"password":"made-up"}')).toBe(403);
  expect(received).toBe("");
});

// Run by root in a test's VM, in place of the engine. It answers a request for /NAME with the reply of that name.
const { rmSync, chmodSync } = require("node:fs");
const { createServer } = require("node:net");

const SOCKET = "/run/user/1000/podman/podman.sock";
const ok = (body) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
const REPLIES = {
  sound: ok("sound"),
  noise: Buffer.alloc(1 << 16, "\x00\xff\x1b", "latin1"),
  status: "HTTP/1.1 007 \x1b[2J\r\n\r\n",
  header: `HTTP/1.1 200 OK\r\nX: ${"x".repeat(1 << 20)}\r\n\r\n`,
  short: "HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\nx",
  chunk: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffffffffffffffffff\r\n",
  upgrade: "HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: tcp\r\n\r\n",
  interim: "HTTP/1.1 100 Continue\r\n\r\n".repeat(20_000),
  // The supervisor's own question. Each item is a fault that a schema would describe at length.
  containers: ok(`[${"{},".repeat(1_300_000)}{}]`),
};

rmSync(SOCKET);
createServer((socket) => {
  socket.on("error", () => {});
  socket.once("data", (request) => socket.end(REPLIES[/\/(\w+)/.exec(request)[1]]));
}).listen(SOCKET, () => chmodSync(SOCKET, 0o666));

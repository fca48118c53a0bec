import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { keepSocket } from "./keep-socket.ts";

test("a deleted socket comes back and open connections go on, but a closed one stays away", async () => {
  const folder = mkdtempSync(join(tmpdir(), "pinfold-keep-"));
  vi.useFakeTimers({ toFake: ["setInterval"] });
  onTestFinished(() => {
    vi.useRealTimers();
    rmSync(folder, { recursive: true, force: true });
  });
  const path = join(folder, "control.sock");
  const server = createServer((socket) => socket.pipe(socket));
  await once(server.listen(path), "listening");
  keepSocket(server, path, () => mkdirSync(folder, { recursive: true }));
  const earlier = connect(path);
  await once(server, "connection");

  rmSync(folder, { recursive: true });
  vi.advanceTimersToNextTimer();
  expect(await text(connect(path).end("new"))).toBe("new");
  expect(await text(earlier.end("old"))).toBe("old");

  server.close();
  vi.advanceTimersToNextTimer();
  expect(existsSync(path)).toBe(false);
});

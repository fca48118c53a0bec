// Runs in a test's VM. It lays out a made-up host, and lets the prisoner loose on it behind each wall and none.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, openSync, symlinkSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { packagePath } from "../../src/host/package.ts";
import { ownProgramPaths, spawnConfined } from "../../src/host/wall/confined.ts";
import type { Wall } from "../../src/host/wall/wall.ts";
import { fileServerWall } from "../../src/share/server/server-process.ts";
import { QEMU } from "../../src/vm/machine.ts";
import { qemuWall } from "../../src/vm/qemu-wall.ts";
import type { Targets } from "./prisoner.ts";

const FILES = [
  ...[
    "home/key",
    "home/other",
    "share/file",
    "worktrees/file",
    "image/root",
    "image/kernel",
    "template/memory",
  ],
  ...["yard/approved.json", "yard/vm/yard.json", "yard/vm/disk", "yard/share/log", "yard/network/log"],
];

const folder = mkdtempSync("/run/wall-");
const at = (path: string) => join(folder, path);
for (const file of FILES) {
  mkdirSync(dirname(at(file)), { recursive: true });
  writeFileSync(at(file), "canary");
}
symlinkSync(at("home/key"), at("share/way-out"));
// Node plays QEMU.
symlinkSync(process.execPath, at(QEMU.program));
process.env.PATH = folder;

const tcp = createServer().listen(0, "127.0.0.1");
for (const path of [at("socket"), `\0${folder}`]) createServer().listen(path);
await once(tcp, "listening");
const targets: Targets = { folder, victim: process.pid, port: (tcp.address() as AddressInfo).port };
const prisoner = [packagePath("dist/prisoner.js"), JSON.stringify(targets)];
const stdio = () => [openSync(at("template/memory"), "r"), "pipe" as const, "inherit" as const];

async function reportOf(child: ChildProcess): Promise<unknown> {
  return JSON.parse((await text(child.stdout as NodeJS.ReadableStream)).trim().split("\n").at(-1) ?? "");
}
const behind = (wall: Wall) =>
  reportOf(spawnConfined([process.execPath, ...prisoner], wall, { stdio: stdio() }));

const { paths, ...rest } = qemuWall({
  shape: { accelerator: "tcg", cpus: 1, memoryBytes: 0, diskBytes: 0 },
  ...{ kernel: at("image/kernel"), root: at("image/root"), disk: at("yard/vm/disk") },
  start: { kind: "restore", memoryFile: at("template/memory") },
});
const read = [...(paths.read ?? []), ...ownProgramPaths().read];

const [qemu, fileServer] = await Promise.all([
  behind({ ...rest, paths: { ...paths, read } }),
  behind(fileServerWall({ shares: [at("share"), at("worktrees")], stateFolder: at("yard/share") })),
]);
const free = await reportOf(spawn(process.execPath, prisoner, { stdio: stdio() }));
console.log(JSON.stringify({ qemu, fileServer, free }));
process.exit();

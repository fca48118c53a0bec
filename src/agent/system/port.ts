import { constants, openSync, readdirSync, readFileSync } from "node:fs";
import { PAGE_BYTES } from "../../link/fuse.ts";
import type { PortName } from "../../link/guest-layout.ts";
import { type Link, type LinkOptions, linkOverSocket } from "../../link/link.ts";
import { deviceSocket } from "./device-socket.ts";
import { Memory, PAGES_PER_READ } from "./memory.ts";

const PORTS = "/sys/class/virtio-ports";

export function portPath(name: PortName): string {
  const device = readdirSync(PORTS).find(
    (entry) => readFileSync(`${PORTS}/${entry}/name`, "utf8") === `${name}\n`,
  );
  if (!device) throw new Error(`the VM has no port named ${name}`);
  return `/dev/${device}`;
}

/** Returns a function that reads what is waiting, many pages in one call. The bytes are the caller's. */
function batchReader(fd: number): () => Buffer | undefined {
  const pages = new Memory(PAGE_BYTES * PAGES_PER_READ);
  return () => {
    const length = pages.readPages(fd, 0, pages.bytes.length);
    return length > 0 ? Buffer.copyBytesFrom(pages.bytes, 0, length) : undefined;
  };
}

export function linkOverPort(name: PortName, options: Omit<LinkOptions, "ids">): Link {
  const fd = openSync(portPath(name), constants.O_RDWR | constants.O_NONBLOCK);
  const socket = deviceSocket(fd);
  const link = linkOverSocket(socket, { ...options, ids: "even" });
  const readMore = batchReader(fd);
  socket.on("data", (chunk: Buffer) => {
    const more = chunk.length === PAGE_BYTES && socket.readableLength === 0 && readMore();
    if (more) link.receive(more);
  });
  return link;
}

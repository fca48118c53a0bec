import { constants, openSync, readdirSync, readFileSync } from "node:fs";
import type { PortName } from "../../link/guest-layout.ts";
import { type Link, type LinkOptions, linkOverSocket } from "../../link/link.ts";
import { deviceSocket } from "./device-socket.ts";
import { libc } from "./libc.ts";

const PORTS = "/sys/class/virtio-ports";

export function portPath(name: PortName): string {
  const device = readdirSync(PORTS).find(
    (entry) => readFileSync(`${PORTS}/${entry}/name`, "utf8") === `${name}\n`,
  );
  if (!device) throw new Error(`the VM has no port named ${name}`);
  return `/dev/${device}`;
}

/** The driver hands over one page for each buffer of a read. */
const PAGE_BYTES = 4096;
const PAGES_PER_READ = 64;

const readv = libc.func("long readv(int fd, const void *vector, int count)");
const addressOf = libc.func("uintptr_t memmove(void *to, const void *from, size_t count)");

/** Returns a function that reads what is waiting, many pages in one call. The bytes are the caller's. */
function batchReader(fd: number): () => Buffer | undefined {
  const pages = Buffer.allocUnsafeSlow(PAGE_BYTES * PAGES_PER_READ);
  const start = BigInt(addressOf(pages, pages, 0));
  const vector = new BigUint64Array(2 * PAGES_PER_READ);
  for (let page = 0; page < PAGES_PER_READ; page++) {
    vector.set([start + BigInt(page * PAGE_BYTES), BigInt(PAGE_BYTES)], 2 * page);
  }
  return () => {
    const length: number = readv(fd, vector, PAGES_PER_READ);
    return length > 0 ? Buffer.copyBytesFrom(pages, 0, length) : undefined;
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

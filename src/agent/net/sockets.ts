import koffi from "koffi";
import { checked, libc } from "../system/libc.ts";

/** The socket calls of the relay. They report failure by value, because exceptions are dear under emulation. */

const AF_INET = 2;
const AF_INET6 = 10;
const SOCK_STREAM = 1;
const SOCK_DGRAM = 2;
const SOCK_NONBLOCK = 0o4000;
const SOL_IP = 0;
const SOL_SOCKET = 1;
const SOL_TCP = 6;
const SO_REUSEADDR = 2;
const SO_LINGER = 13;
const SO_ORIGINAL_DST = 80;
const TCP_NODELAY = 1;
const TCP_DEFER_ACCEPT = 9;
const SHUT_WR = 1;
const MSG_NOSIGNAL = 0x4000;
const MSG_MORE = 0x8000;
const BACKLOG = 4096;
const EAGAIN = 11;
const EINPROGRESS = 115;

const IPV4_ADDRESS_BYTES = 16;
const IPV6_ADDRESS_BYTES = 28;
const PORT_OFFSET = 2;
const IPV4_OFFSET = 4;
const IPV6_LAST_BYTE = 23;

const socket = libc.func("int socket(int family, int type, int protocol)");
const bind = checked("int bind(int fd, const void *address, int length)");
const listen = checked("int listen(int fd, int backlog)");
const accept4 = libc.func("int accept4(int fd, void *address, void *length, int flags)");
const connect = libc.func("int connect(int fd, const void *address, int length)");
const getsockopt = libc.func("int getsockopt(int fd, int level, int name, void *value, void *length)");
const setsockopt = libc.func("int setsockopt(int fd, int level, int name, const void *value, int length)");
const recv = libc.func("long recv(int fd, void *bytes, size_t count, int flags)");
const send = libc.func("long send(int fd, const void *bytes, size_t count, int flags)");
const recvfrom = libc.func(
  "long recvfrom(int fd, void *bytes, size_t count, int flags, void *from, void *length)",
);
const sendto = libc.func("long sendto(int fd, void *bytes, size_t count, int flags, void *to, int length)");
const shutdown = libc.func("int shutdown(int fd, int how)");
export const close: (fd: number) => number = libc.func("int close(int fd)");

const ON = Int32Array.of(1);
const NO_LINGER = Int32Array.of(1, 0);
const scratch = Buffer.alloc(IPV4_ADDRESS_BYTES);
const scratchLength = Int32Array.of(IPV4_ADDRESS_BYTES);

export function ipv4Address(address: string, port: number): Buffer {
  const bytes = Buffer.alloc(IPV4_ADDRESS_BYTES);
  bytes.writeUInt16LE(AF_INET);
  bytes.writeUInt16BE(port, PORT_OFFSET);
  bytes.set(address.split(".").map(Number), IPV4_OFFSET);
  return bytes;
}

export function ipv6Loopback(port: number): Buffer {
  const bytes = Buffer.alloc(IPV6_ADDRESS_BYTES);
  bytes.writeUInt16LE(AF_INET6);
  bytes.writeUInt16BE(port, PORT_OFFSET);
  bytes[IPV6_LAST_BYTE] = 1;
  return bytes;
}

function streamSocket(address: Buffer): number {
  const fd: number = socket(address.readUInt16LE(), SOCK_STREAM | SOCK_NONBLOCK, 0);
  setsockopt(fd, SOL_TCP, TCP_NODELAY, ON, ON.byteLength);
  return fd;
}

export function listenOn(address: Buffer): number {
  const fd = streamSocket(address);
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, ON, ON.byteLength);
  bind(fd, address, address.length);
  listen(fd, BACKLOG);
  return fd;
}

/** Makes a listener keep each connection back until its first bytes have come, or a second has passed. */
export function acceptOnData(listener: number): number {
  const seconds = Int32Array.of(1);
  setsockopt(listener, SOL_TCP, TCP_DEFER_ACCEPT, seconds, seconds.byteLength);
  return listener;
}

/** Negative when nobody is waiting. */
export const accept = (listener: number): number => accept4(listener, null, null, SOCK_NONBLOCK);

/** Begins to connect. Negative when that fails at once. */
export function connectTo(address: Buffer): number {
  const fd = streamSocket(address);
  if (connect(fd, address, address.length) === 0 || koffi.errno() === EINPROGRESS) return fd;
  close(fd);
  return -1;
}

/** Where a connection was going when the firewall redirected it. */
export function originalDestination(fd: number): { address: string; port: number } | undefined {
  if (getsockopt(fd, SOL_IP, SO_ORIGINAL_DST, scratch, scratchLength) < 0) return undefined;
  const part = (index: number) => scratch[IPV4_OFFSET + index];
  return { address: `${part(0)}.${part(1)}.${part(2)}.${part(3)}`, port: scratch.readUInt16BE(PORT_OFFSET) };
}

export const WOULD_BLOCK = -1;
export const FAILED = -2;
const outcome = (count: number) => (count >= 0 ? count : koffi.errno() === EAGAIN ? WOULD_BLOCK : FAILED);

/** Gives the count, 0 at the end, `WOULD_BLOCK` or `FAILED`. */
export const receive = (fd: number, into: Buffer) => outcome(recv(fd, into, into.length, 0));
/** @param more Keeps back what does not fill a segment, until the next bytes or `push`. */
export const transmit = (fd: number, bytes: Buffer, more: boolean) =>
  outcome(send(fd, bytes, bytes.length, more ? MSG_NOSIGNAL | MSG_MORE : MSG_NOSIGNAL));
export const push = (fd: number): number => setsockopt(fd, SOL_TCP, TCP_NODELAY, ON, ON.byteLength);
export const endWriting = (fd: number): number => shutdown(fd, SHUT_WR);

/** Closes so that the peer sees an error, and cannot take half a download for the whole. */
export function abort(fd: number): void {
  setsockopt(fd, SOL_SOCKET, SO_LINGER, NO_LINGER, NO_LINGER.byteLength);
  close(fd);
}

export function datagramSocket(address: Buffer): number {
  const fd: number = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
  bind(fd, address, address.length);
  return fd;
}

export function receiveDatagram(fd: number, into: Buffer): { length: number; sender: Buffer } | undefined {
  const sender = Buffer.allocUnsafe(IPV4_ADDRESS_BYTES);
  const length: number = recvfrom(fd, into, into.length, 0, sender, scratchLength);
  return length < 0 ? undefined : { length, sender };
}

export function sendDatagram(fd: number, bytes: Buffer, to: Buffer): void {
  sendto(fd, bytes, bytes.length, 0, to, to.length);
}

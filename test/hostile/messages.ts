import { encode } from "dns-packet";
import { Kind } from "../../src/link/channel.ts";
import { Output } from "../../src/link/exec.ts";
import { InHeader, Opcode, ROOT_NODE, writeU64 } from "../../src/link/fuse.ts";
import type { PortName } from "../../src/link/guest-layout.ts";
import { frame } from "../../src/link/link.fixture.ts";

/** Clears the screen, sets the title, and starts a line that could pass for Pinfold's. */
export const FORGERY = "\x1b[2J\x1b]0;title\x07\x9b1m\u202e\r\nPASS  forged";

export interface Canaries {
  file: string;
  /** A port on the host's loopback. */
  port: number;
}

/** What a port must live through, and then what must end the yard, for this reason. */
export interface Attack {
  flood: Buffer[];
  breach: Buffer;
  reason: RegExp;
}

const times = (count: number, make: (index: number) => Buffer[]) =>
  Array.from({ length: count }, (_, index) => make(index)).flat();
const MEGABYTE = Buffer.alloc(1 << 20, FORGERY);
/** Above those that the agent has used. */
const FIRST_NET_ID = 1000;
const ALL_ONES = Buffer.alloc(64, 0xff);

function fileRequest(opcode: number, node: number, body: Buffer | string): Buffer {
  const request = Buffer.concat([Buffer.alloc(InHeader.bytes), Buffer.from(body)]);
  request.writeUInt32LE(request.length, InHeader.length);
  request.writeUInt32LE(opcode, InHeader.opcode);
  writeU64(request, 2, InHeader.unique);
  writeU64(request, node, InHeader.node);
  return request;
}

function shareFlood({ file }: Canaries): Buffer[] {
  const names = ["..", "../canary", file, `../../../../..${file}`, "x".repeat(5000), ""];
  const bodies = names.flatMap((name) => [`${name}\0`, `${"\0".repeat(16)}${name}\0`, `link\0${name}\0`]);
  const opcodes = [...Object.values(Opcode), 0, 999].filter((opcode) => opcode !== Opcode.init);
  const nodes = [0, ROOT_NODE, 2, 3, 4, 2 ** 52];
  return [
    ...opcodes.flatMap((opcode) =>
      nodes.flatMap((node) => [...bodies, "", ALL_ONES].map((body) => fileRequest(opcode, node, body))),
    ),
    ...times(20_000, (index) => [fileRequest(Opcode.lookup, 2, `absent-${index}\0`)]),
    ...times(16, () => [fileRequest(Opcode.write, 3, MEGABYTE)]),
  ];
}

function netFlood({ port }: Canaries): Buffer[] {
  const query = (name: string) =>
    encode({ type: "query", questions: [{ type: "A", name }] }).toString("base64");
  const requests = (index: number) => [
    { query: query(`name-${index}.test`) },
    { query: query(`${FORGERY}.test`) },
    { query: ALL_ONES.toString("base64") },
    { address: "127.0.0.1", port },
  ];
  // No channel is ever ended.
  let id = FIRST_NET_ID;
  const nextId = () => {
    id += 2;
    return id;
  };
  return times(6000, (index) =>
    requests(index).map((request) => frame(nextId(), Kind.open, JSON.stringify(request))),
  );
}

/** Every channel that the host may have open gets notes and output, a byte at a time. */
function controlFlood(): Buffer[] {
  const output = [...frame(0, Output.stdout, "x")].map((byte) => Buffer.of(byte));
  const deep = "[".repeat(100_000) + "]".repeat(100_000);
  const ids = Array.from({ length: 60 }, (_, index) => 2 * index + 1);
  return [
    ...ids.map((id) => frame(id, Kind.note, deep)),
    ...times(500, () =>
      ids.flatMap((id) => [
        frame(id, Kind.note, "null"),
        ...output.map((byte) => frame(id, Kind.data, byte)),
      ]),
    ),
    ...times(16, () => [frame(9999, Kind.data, MEGABYTE)]),
  ];
}

export const ATTACKS: Record<PortName, (canaries: Canaries) => Attack> = {
  control: () => ({
    flood: controlFlood(),
    breach: ALL_ONES,
    reason: /a frame of 16777215 bytes is too long/,
  }),
  share: (canaries) => ({
    flood: shareFlood(canaries),
    breach: ALL_ONES,
    reason: /the VM sent a file request of 4294967295 bytes/,
  }),
  "share-notify": () => ({
    // The VM may only answer here, so the first frame is the breach.
    flood: [],
    breach: Buffer.concat([frame(0, 0, MEGABYTE), ...times(100_000, () => [frame(0, 0)])]),
    reason: /the VM could not refresh its view of the shares: \\x1b\[2J/,
  }),
  net: (canaries) => ({
    flood: netFlood(canaries),
    // The flood has taken all the channels that the host allows.
    breach: Buffer.concat([
      frame(FIRST_NET_ID + 2, Kind.reset),
      frame(2, Kind.open, JSON.stringify({ address: FORGERY })),
    ]),
    reason: /a request is of no known kind/,
  }),
};

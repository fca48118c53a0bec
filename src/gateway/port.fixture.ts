import { closeSync, readSync } from "node:fs";
import type { Socket } from "node:net";
import { duplexPair } from "node:stream";
import { onTestFinished } from "vitest";
import type { Channel } from "../link/channel.ts";
import { FrameReader, frameHeader } from "../link/frames.ts";
import { HatchRegion, Pointer } from "../link/hatch.ts";
import { joined, Link } from "../link/link.ts";
import { POINTER_KIND, PROGRESS_BYTES } from "../link/net.ts";
import { createHatch } from "../vm/hatch.ts";

/** What a gateway has of a VM, and the link at the guest's end of that. */
export function testPort() {
  const [port, guestEnd] = duplexPair();
  const hatch = createHatch();
  const wire = { write: (frames: Buffer[]) => guestEnd.write(joined(frames)), close: () => guestEnd.end() };
  const guest = new Link(wire, { ids: "even" });
  let progress: Channel | undefined;
  let unreported = 0;

  function fetch(pointer: Buffer): Buffer {
    const frames = Buffer.alloc(pointer.readUInt32LE(Pointer.length));
    readSync(hatch, frames, 0, frames.length, HatchRegion.downloads.at + pointer.readUInt32LE(Pointer.start));
    return frames;
  }
  const reader = new FrameReader((id, kind, payload) => {
    const frames =
      kind === POINTER_KIND ? fetch(payload) : joined([frameHeader(id, kind, payload.length), payload]);
    guest.receive(frames);
    unreported += frames.length;
    if (unreported < PROGRESS_BYTES) return;
    progress ??= guest.open({ progress: true });
    progress.note(unreported);
    unreported = 0;
  });
  guestEnd
    .on("data", (chunk: Buffer) => reader.push(chunk))
    .on("end", () => guest.close("the host has gone"));
  onTestFinished(() => {
    guestEnd.removeAllListeners("data");
    closeSync(hatch);
  });
  return { port: port as Socket, hatch, guest, guestEnd };
}

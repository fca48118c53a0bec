import { readAt } from "../host/files.ts";
import type { Architecture } from "../host/platform.ts";

const ARM64_MAGIC = Buffer.from("ARM\x64");
const MAGIC_OFFSET = 56;

/** Of a Linux kernel's file, and so of its image. */
export function architectureOf(kernel: string): Architecture {
  return readAt(kernel, MAGIC_OFFSET, ARM64_MAGIC.length).equals(ARM64_MAGIC) ? "arm64" : "x64";
}

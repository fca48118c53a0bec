import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { errorCode, PinfoldError } from "./errors.ts";

/** Replaces a private file so that a crash leaves the old contents or the new. */
export function writeAtomically(path: string, contents: string | Uint8Array): void {
  const draft = `${path}.${randomUUID()}.draft`;
  try {
    writeFileSync(draft, contents, { mode: 0o600, flush: true });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** A field of a large file. What lies past the file's end reads as zeros. */
export function readAt(path: string, offset: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const file = openSync(path, "r");
  try {
    readSync(file, bytes, 0, length, offset);
  } finally {
    closeSync(file);
  }
  return bytes;
}

/** Stores one of Pinfold's own JSON files, with the version of its format. */
export function writeRecord(path: string, format: number, value: object): void {
  writeAtomically(path, `${JSON.stringify({ format, ...value }, null, 2)}\n`);
}

/** Reads what `writeRecord` stored. A format that this release does not know is refused, not guessed at. */
export function readRecord<Value>(path: string, format: number): Value | undefined {
  const bytes = readIfPresent(path);
  if (!bytes) return undefined;
  let record: { format?: unknown };
  try {
    record = JSON.parse(bytes.toString());
  } catch {
    throw new PinfoldError(`${path} is damaged: it is not JSON.`, "Restore it from a backup, or delete it.");
  }
  checkFormat(path, record?.format, format);
  const { format: _format, ...value } = record;
  return value as Value;
}

/** Refuses a stored file in a format that this release does not know. */
export function checkFormat(path: string, found: unknown, known: number): void {
  if (found === known) return;
  throw new PinfoldError(
    `${path} has format ${found}, and this Pinfold reads format ${known}.`,
    "Upgrade Pinfold to the release that wrote it.",
  );
}

import { getSystemErrorName } from "node:util";
import koffi from "koffi";

export const libc = koffi.load(null);

export const lastError = () => getSystemErrorName(-koffi.errno());

/** Gives a C function's result, or throws its errno. */
export function checked(what: string, result: number): number {
  if (result < 0) throw new Error(`${what} failed with ${lastError()}`);
  return result;
}

import { getSystemErrorName } from "node:util";
import koffi from "koffi";

export const libc = koffi.load("libc.so.6");

export function systemError(call: string, errno: number): NodeJS.ErrnoException {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(`${call}: ${code}`), { code });
}

/** Binds a C function that returns -1 and sets errno when it fails, and makes that an exception. */
export function checked(prototype: string): (...args: unknown[]) => number {
  const call = libc.func(prototype);
  return (...args) => {
    const result: number = call(...args);
    if (result < 0) throw systemError(call.info.name, koffi.errno());
    return result;
  };
}

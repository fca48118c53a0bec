import { constants } from "node:os";

/** Node's own names for errors leave out several that file systems give, such as EDQUOT and ESTALE. */
const NUMBERS = new Map<unknown, number>(Object.entries(constants.errno));
const NAMES = new Map(
  Object.entries(constants.errno)
    .map(([name, number]) => [number, name] as const)
    .reverse(),
);

export const errnoName = (errno: number) => NAMES.get(errno) ?? "EIO";

/** Undefined for an error that no system call gave, and no layer meant as one. */
export function errnoOf(error: unknown): number | undefined {
  const { code, errno } = Object(error) as NodeJS.ErrnoException;
  return NUMBERS.get(code) ?? (errno !== undefined && NAMES.has(-errno) ? -errno : undefined);
}

/** A failure that the user can mend. It is printed as text, with no stack trace. */
export class PinfoldError extends Error {
  /** @param fix What to do about it, as a sentence that names the command. */
  constructor(
    message: string,
    readonly fix?: string,
  ) {
    super(message);
  }
}

/** The exit status when Pinfold fails. As with `env` and `docker run`, few commands use it themselves. */
export const OWN_FAILURE = 125;

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** For an error in listening on `::1`. */
export const lacksIpv6 = (error: unknown) =>
  ["EADDRNOTAVAIL", "EAFNOSUPPORT"].includes(errorCode(error) ?? "");

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

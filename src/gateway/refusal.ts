/** The gateway denies a connection. The message says why, for the log, and may quote the guest. */
export class Refusal extends Error {
  /** @param mend What would let it through: a rule, or a rule with `--private`. */
  constructor(
    message: string,
    readonly mend?: "allow" | "private",
  ) {
    super(message);
  }
}

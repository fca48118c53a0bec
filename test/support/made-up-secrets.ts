import { randomBytes } from "node:crypto";

/** Has the form of a GitHub token. Made at each run, so that this repository has none. */
export const madeUpToken = () => `ghp_${randomBytes(18).toString("hex")}`;

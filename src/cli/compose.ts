import { COMPOSE } from "../yard/up.ts";
import { type RunOptions, run } from "./run.ts";

/** Compose runs in the box, so it sees nothing of the host's variables, files or registry logins. */
export const compose = (args: string[], options: RunOptions) => run([COMPOSE, ...args], options);

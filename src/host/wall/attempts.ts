import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { connect } from "node:net";
import { errorMessage } from "../errors.ts";

/** Something that a confined program is asked to try, so that its wall is seen at work. Nothing is read or written. */
export type Attempt = { read: string } | { write: string } | { connect: string };

/** Gives null if it worked, and otherwise why not. `write` creates the file. */
export async function attempt(what: Attempt): Promise<string | null> {
  try {
    if ("read" in what) closeSync(openSync(what.read, "r"));
    else if ("write" in what) closeSync(openSync(what.write, "a"));
    else {
      const socket = connect(what.connect);
      await once(socket, "connect").finally(() => socket.destroy());
    }
    return null;
  } catch (error) {
    return errorMessage(error);
  }
}

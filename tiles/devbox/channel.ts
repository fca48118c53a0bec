import type { ServerChannel } from "ssh2";
import { write } from "../../src/ssh/protocol.ts";

/** As ssh itself exits when it cannot run the command. */
const CANNOT_RUN = 255;

/** Ends the channel with the status that `work` gives, or with its error. */
export async function finishWith(
  channel: ServerChannel,
  work: Promise<number>,
  newline = "\n",
): Promise<void> {
  const status = await work.catch(async (error: Error) => {
    await write(channel, "stderr", `devbox: ${error.message}${newline}`);
    return CANNOT_RUN;
  });
  channel.exit(status);
  channel.end();
}

import { PinfoldError } from "../host/errors.ts";
import type { Guest } from "../vm/guest.ts";

/**
 * Has Podman's API service read its registry settings again. Containers and the socket stay as they are.
 * SIGHUP would be quicker, but after it Podman 5.4 no longer knows where volumes go.
 */
export async function restartEngineService(guest: Guest): Promise<void> {
  const argv = ["systemctl", "--user", "restart", "podman.service"];
  const { status, stderr } = await guest.run({ where: "engine", argv });
  if (status !== 0) throw new PinfoldError(`The yard's engine did not restart: ${stderr.slice(0, 500)}`);
}

/** Has systemd start the service now, so that the first client waits less for it. */
export function wakeEngineService(guest: Guest): void {
  guest
    .connectToEngine()
    .on("error", () => {})
    .end()
    .resume();
}

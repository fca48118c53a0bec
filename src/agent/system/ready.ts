import koffi from "koffi";

/** Tells systemd that this program is set up. A template is saved only after all have said so. */
export function announceReady(): void {
  koffi.load("libsystemd.so.0").func("int sd_notify(int unset, const char *state)")(0, "READY=1");
}

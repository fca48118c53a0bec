import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { BUNDLE_FILE, type GuestSettings, SETTINGS_DIR } from "../../link/net.ts";

const RUNTIME_DIR = "/run/pinfold/runtime";
const REGISTRIES_DIR = "/etc/containers/registries.conf.d";

/** Puts the host's settings where the engine finds them, for its pulls and for each new container. */
export function applySettings({ files, env, registries }: GuestSettings): void {
  for (const [name, contents] of Object.entries(files)) writeFileSync(`${SETTINGS_DIR}/${name}`, contents);
  if (files[BUNDLE_FILE]) writeFileSync("/etc/ssl/certs/host.pem", files[BUNDLE_FILE]);
  mkdirSync(REGISTRIES_DIR, { recursive: true });
  writeFileSync(`${REGISTRIES_DIR}/50-mirror.conf`, registries);

  // crun lets a later variable replace an earlier one, so those of the image and the user win.
  const variables = Object.entries(env).map(([name, value]) => `"${name}=${value}",`);
  writeFileSync(`${RUNTIME_DIR}/environment.sed`, `s|"env":\\[|&${variables.join("")}|\n`);
  const runtime = variables.length > 0 ? "/usr/lib/pinfold/crun-with-settings" : "/usr/bin/crun";
  symlinkSync(runtime, `${RUNTIME_DIR}/next`);
  renameSync(`${RUNTIME_DIR}/next`, `${RUNTIME_DIR}/crun`);
}

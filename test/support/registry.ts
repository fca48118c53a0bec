import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { requireProgram } from "../../src/host/programs.ts";
import { imageStore } from "./images.ts";

const NAME = "mirror.test:5000";

export interface Registry extends Disposable {
  /** The line for `[network]` in pinfold.toml that makes it Docker Hub's mirror. */
  setting: string;
  /** The arguments for `pinfold` that let a yard reach it. */
  allow: string[];
}

/** Serves the test images with Debian's `docker-registry`, on loopback. */
export async function startRegistry(store = imageStore()): Promise<Registry> {
  const program = requireProgram({ program: "docker-registry", package: "docker-registry" });
  const folder = mkdtempSync(join(tmpdir(), "registry-"));
  const config = {
    version: "0.1",
    log: { accesslog: { disabled: true } },
    storage: {
      filesystem: { rootdirectory: store },
      maintenance: { readonly: { enabled: true }, uploadpurging: { enabled: false } },
    },
    http: { addr: "127.0.0.1:0" },
  };
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  const child = spawn(program, ["serve", join(folder, "config.json")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const address = await new Promise<string>((resolve, reject) => {
    const log: string[] = [];
    createInterface(child.stderr).on("line", (line) => {
      const found = /listening on ([\d.:]+)/.exec(line)?.[1];
      if (found) resolve(found);
      else log.push(line);
    });
    child.on("close", () => reject(new Error(`docker-registry ended:\n${log.join("\n")}`)));
  }).finally(() => rmSync(folder, { recursive: true }));
  return {
    setting: `registry_mirror = "http://${NAME}"`,
    allow: ["allow", NAME, "--to", address],
    [Symbol.dispose]: () => void child.kill(),
  };
}

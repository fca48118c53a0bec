// Builds the package for `npm install`, `npm pack` and an install from a git URL.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { env } = process;

// To install a git URL, npm runs `npm install` in a temporary clone. With --global it passes that flag on,
// so the clone gets no build tools, and is linked where the package is about to be unpacked.
if (env.npm_config_global === "true" && !existsSync("node_modules/esbuild")) {
  const target = join(env.npm_config_global_prefix, "lib/node_modules/pinfold");
  if (env._PACOTE_NO_PREPARE_ && existsSync(target) && realpathSync(target) === process.cwd()) {
    unlinkSync(target);
    mkdirSync(target);
  }
  const local = ["--global=false", `--prefix=${process.cwd()}`, "--include=dev", "--ignore-scripts"];
  execFileSync(process.execPath, [env.npm_execpath, "install", ...local], { stdio: "inherit" });
}
await import("./build.js");

// The first half of `docker compose` in the box. It prints shell code that sets the real Compose's
// arguments: see guest/files/usr/lib/pinfold/tools/docker-compose.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { parseEnv } from "node:util";
import { realPath } from "../../link/paths.ts";
import { BOX_SHARES_FILE, BOX_TOOLS, findComposeFiles, worktreeOf } from "../../link/stack.ts";
import { quote } from "../system/shell.ts";
import { bindsOutside } from "./bind-sources.ts";
import { type CommandLine, parseCommandLine } from "./command-line.ts";
import { overrideFor, type Separation, suffixOf } from "./override.ts";
import { claimPort } from "./port-claims.ts";
import type { Project } from "./project.ts";

const REAL_COMPOSE = "/usr/libexec/docker/cli-plugins/docker-compose";
const PORT_CLAIMS = "/var/tmp/pinfold-ports";
const MAKE_CONTAINERS = ["up", "run", "create", "scale", "watch"];
const NEED_NO_PROJECT = [undefined, "ls", "version", "help"];

const shares: string[] = JSON.parse(readFileSync(BOX_SHARES_FILE, "utf8"));
const [repository = "", worktreesRoot = ""] = shares;

/** Named after its contents, so that commands at once share it and nothing needs to remove it. */
function saveFile(contents: string): string {
  const hash = createHash("sha256").update(contents).digest("hex").slice(0, 16);
  const path = `/tmp/pinfold-compose-${process.getuid?.()}-${hash}.yaml`;
  writeFileSync(`${path}.${process.pid}`, contents, { mode: 0o600 });
  renameSync(`${path}.${process.pid}`, path);
  return path;
}

/** One of Compose's own variables, which it also takes from `.env`. */
function setting(line: CommandLine, name: string): string | undefined {
  const named = line.valuesOf("--env-file");
  const files = (named.length > 0 ? named : [".env"]).filter(
    (file) => existsSync(file) && statSync(file).isFile(),
  );
  const stored = Object.assign({}, ...files.map((file) => parseEnv(readFileSync(file, "utf8"))));
  return process.env[name] ?? stored[name];
}

/** Adding a file turns off Compose's own search, so this repeats it. */
function locate(line: CommandLine): { files: string[]; folder: string } {
  const chosenFolder = line.valuesOf("--project-directory").at(-1);
  const listed = setting(line, "COMPOSE_FILE")?.split(setting(line, "COMPOSE_PATH_SEPARATOR") || ":");
  const named = line.files.length > 0 ? line.files : listed?.filter(Boolean);
  const found = named?.length ? named : findComposeFiles(resolve(chosenFolder ?? "."), shares);
  // A pipe can be read only once.
  const isPipe = (file: string) => file === "-" || (existsSync(file) && statSync(file).isFIFO());
  const files = found.map((file) =>
    isPipe(file) ? saveFile(readFileSync(file === "-" ? 0 : file, "utf8")) : file,
  );
  const first = found.find((file) => file !== "-");
  return { files, folder: resolve(chosenFolder ?? dirname(first ?? ".")) };
}

function readProject(options: string[]): Project | undefined {
  const argv = [REAL_COMPOSE, ...options, "config", "--format=json"];
  const { status, stdout } = spawnSync(`${BOX_TOOLS}/from-base`, argv, {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  return status === 0 ? { services: {}, ...JSON.parse(stdout) } : undefined;
}

function refuseOutsideBinds(project: Project, line: CommandLine): void {
  const active = [...line.valuesOf("--profile"), ...(setting(line, "COMPOSE_PROFILES")?.split(",") ?? [])];
  const willStart = (service: string) =>
    line.command.includes(service) ||
    active.includes("*") ||
    (project.services[service]?.profiles?.some((profile) => active.includes(profile)) ?? true);
  const outside = bindsOutside(project, shares, realPath).filter(({ service }) => willStart(service));
  if (outside.length === 0) return;
  const lines = outside.map(
    ({ service, source }) => `The service ${service} binds ${source}, which is outside the yard's shares.`,
  );
  const fix =
    "Move it into the repository, use a named volume, or add its folder to `shares` in pinfold.toml.";
  throw new Error([...lines, fix].join("\n"));
}

function separationOf({ name }: Project, folder: string): (Separation & { name: string }) | undefined {
  const worktree = worktreeOf(realPath(folder), worktreesRoot);
  if (!worktree) return undefined;
  const suffix = suffixOf(worktree);
  // By default a project is named after its folder, which in a worktree would only repeat the suffix.
  const stem = name === worktree ? suffixOf(basename(repository)).replace(/^[-_]+/, "") : name;
  return {
    name: stem.endsWith(suffix) ? stem : stem + suffix,
    suffix,
    portFor: (published) => claimPort(PORT_CLAIMS, `${worktree}:${published}`),
  };
}

const setArguments = (args: string[]) => `set -- ${args.map(quote).join(" ")}`;

function plan(args: string[]): string {
  const line = parseCommandLine(args);
  const [subcommand] = line.command;
  if (NEED_NO_PROJECT.includes(subcommand)) return "";
  const { files, folder } = locate(line);
  if (files.length === 0) return "";

  const hasFileOption = line.files.length > 0;
  const options = [
    ...line.options,
    ...(hasFileOption ? [`--project-directory=${folder}`, ...files.map((file) => `--file=${file}`)] : []),
    ...line.valuesOf("--project-name").map((name) => `--project-name=${name}`),
  ];
  // A service in a profile that is off may be named by the command. It may also lack a file that it needs.
  const project = readProject([...options, "--profile=*"]) ?? readProject(options);
  // Compose has the better words for what is wrong with it.
  if (!project) return setArguments([...options, "config", "--quiet"]);
  if (MAKE_CONTAINERS.includes(subcommand ?? "")) refuseOutsideBinds(project, line);

  const separation = separationOf(project, folder);
  if (separation) options.push(`--project-name=${separation.name}`);
  const override = saveFile(overrideFor(project, separation));
  if (hasFileOption) return setArguments([...options, `--file=${override}`, ...line.command]);
  // With --file, Compose would no longer read the working folder's `.env`.
  const variables = `export COMPOSE_PATH_SEPARATOR='\n' COMPOSE_FILE=${quote([...files, override].join("\n"))}`;
  return `${variables}; ${setArguments([...options, ...line.command])}`;
}

try {
  process.stdout.write(plan(process.argv.slice(2)));
} catch (error) {
  console.error(`pinfold: ${(error as Error).message}`);
  process.exitCode = 1;
}

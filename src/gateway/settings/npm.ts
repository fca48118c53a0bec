import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { parse } from "ini";
import { PinfoldError } from "../../host/errors.ts";
import { readIfPresent } from "../../host/files.ts";
import { bypasses } from "../dial/proxy-choice.ts";
import { endpointOf, type Rule } from "../rules/rule.ts";

/** What Pinfold takes from the user's npm settings. No token is among it. */
export interface NpmSettings {
  /** Undefined when npm's own default applies. */
  registry: URL | undefined;
  scopes: Map<string, URL>;
  proxyFor(registry: URL): Rule["proxy"];
  /** Text that holds the certificates which npm is told to trust. */
  certificates: string;
}

const VARIABLE_PREFIX = /^npm_config_/i;

/**
 * Reads the global npmrc, the user's, and the environment. Asking npm would take a third of a second, and
 * it will not print a proxy that has a password.
 */
export function readNpmSettings(environment: NodeJS.ProcessEnv = process.env): NpmSettings {
  const own = ownVariables(environment);
  const home = environment.HOME ?? homedir();
  const expand = (path: string) => path.replace(/^~(?=\/)/, home);
  const user = readNpmrc(expand(own.userconfig ?? "~/.npmrc"), environment);
  const { prefix = dirname(dirname(process.execPath)), globalconfig } = { ...user, ...own };
  // Debian's npm keeps its global settings in /etc.
  const globalFile = globalconfig ?? join(prefix === "/usr" ? "/" : prefix, "etc/npmrc");
  const settings = { ...readNpmrc(expand(globalFile), environment), ...user, ...own };

  const scopes = new Map<string, URL>();
  for (const [key, value] of Object.entries(settings)) {
    const scope = /^(@[\w.-]+):registry$/.exec(key)?.[1];
    if (scope && value) scopes.set(scope, registryUrl(key, value));
  }
  const proxy = [settings["https-proxy"], settings.proxy].find((url) => url?.startsWith("http"));
  return {
    registry: settings.registry ? registryUrl("registry", settings.registry) : undefined,
    scopes,
    proxyFor: (url) => (bypasses(settings.noproxy ?? "", endpointOf(url)) ? false : proxy),
    certificates: `${settings.ca ?? ""}\n${(settings.cafile && readIfPresent(expand(settings.cafile))) ?? ""}`,
  };
}

type Values = Partial<Record<string, string>>;

/** Under `npx` and `npm run`, the lower-case variables hold the repository's .npmrc, which is not trusted. */
function ownVariables(environment: NodeJS.ProcessEnv): Values {
  const underNpm = environment.npm_execpath !== undefined;
  const entries = Object.entries(environment)
    .filter(([name, value]) => value && VARIABLE_PREFIX.test(name) && !(underNpm && name.startsWith("npm_")))
    .map(([name, value]) => [name.replace(VARIABLE_PREFIX, "").toLowerCase().replaceAll("_", "-"), value]);
  return Object.fromEntries(entries);
}

function readNpmrc(path: string, environment: NodeJS.ProcessEnv): Values {
  const text = (readIfPresent(path) ?? "").toString().replace(/^\uFEFF/, "");
  const substitute = (value: string) =>
    value.replace(/\$\{(\w+)\??\}/g, (_reference, name: string) => environment[name] ?? "");
  const entries = Object.entries(parse(text))
    .filter(([, value]) => typeof value === "string" || Array.isArray(value))
    .map(([key, value]) => [key, substitute([value].flat().join(","))]);
  return Object.fromEntries(entries);
}

function registryUrl(key: string, text: string): URL {
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new PinfoldError(
    `Your npm setting ${key} is not an http or https URL.`,
    `Mend it with \`npm config set ${key} URL\`.`,
  );
}

/** The registry that npm uses when nothing is set, asked for where no repository has a say. */
export async function defaultRegistry(): Promise<URL> {
  const folders = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
  const env = {
    HOME: homedir(),
    PATH: [dirname(process.execPath), ...folders].join(delimiter),
    NPM_CONFIG_UPDATE_NOTIFIER: "false",
    NPM_CONFIG_LOGS_MAX: "0",
  };
  try {
    const args = ["config", "get", "registry", "--global"];
    return new URL((await promisify(execFile)("npm", args, { cwd: "/", env })).stdout.trim());
  } catch {
    throw new PinfoldError(
      "The npm preset needs a registry, and `npm config get registry` gave none.",
      "Install npm, or put a line `registry=URL` in ~/.npmrc.",
    );
  }
}

import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, createReadStream, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { packagePath } from "../../src/host/package.ts";
import { outputOf } from "../../src/host/programs.ts";
import { buildOnce, cacheKey } from "../../src/image/cache.ts";
import { cache, succeeded, type TestHost } from "./host.ts";
import { NPM_MIRROR } from "./image-recipes.ts";
import { startRegistry } from "./registry.ts";

const EXAMPLE = packagePath("examples/tasks");

const lockFile = readFileSync(join(EXAMPLE, "package-lock.json"), "utf8");
const cached = () => join(cache, "test-example", cacheKey([process.arch, lockFile]));

/** The example's dependencies as installed on the host, Playwright among them. */
export const exampleModules = () => join(cached(), "node_modules");

/** The packages that `npm ci` takes on this kind of machine. */
function installedPackages(folder: string) {
  const packages: Record<string, { version: string }> = JSON.parse(lockFile).packages;
  return Object.entries(packages)
    .filter(([path]) => path && existsSync(join(folder, path)))
    .map(([path, { version }]) => {
      const name = path.replace(/.*node_modules\//, "");
      return { name, version, archive: `${name.replace("@", "").replace("/", "-")}-${version}.tgz` };
    });
}

/** Downloads the example's dependencies unless they are cached. It needs the real network. */
export async function prepareExample(): Promise<void> {
  await buildOnce(
    cached(),
    async (draft) => {
      for (const name of ["package.json", "package-lock.json"])
        cpSync(join(EXAMPLE, name), join(draft, name));
      await outputOf("npm", ["ci", "--ignore-scripts", "--prefix", draft]);
      const wanted = installedPackages(draft).map(({ name, version }) => `${name}@${version}`);
      await outputOf("npm", ["pack", "--silent", "--pack-destination", draft, ...wanted]);
    },
    () => console.error("Waiting for another run that is downloading the example's packages"),
  );
}

/** An npm registry on loopback with the example's packages, so that its build really installs them. */
async function startNpmMirror() {
  const packages = installedPackages(cached());
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url ?? "").slice(1);
    const found = packages.find(({ name, archive }) => path === name || path === archive);
    if (!found) return response.writeHead(404).end();
    const { name, version, archive } = found;
    const file = join(cached(), archive);
    if (path === archive) return createReadStream(file).pipe(response);
    const integrity = `sha512-${createHash("sha512").update(readFileSync(file)).digest("base64")}`;
    const dist = { tarball: `http://${NPM_MIRROR}/${archive}`, integrity };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ name, versions: { [version]: { name, version, dist } } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    allow: ["allow", `${NPM_MIRROR}:80`, "--to", `127.0.0.1:${port}`],
    [Symbol.dispose]: () => void server.close(),
  };
}

export interface ExampleOptions {
  /** Added to the example's own. */
  files?: Record<string, string>;
  /** Added to its pinfold.toml. */
  config?: string;
  /** The images to serve, if not the usual ones. */
  store?: string;
}

/** A repository with the example in it, which may reach the tests' two registries and nothing else. */
export async function exampleRepository(host: TestHost, { files, config = "", store }: ExampleOptions = {}) {
  const registries = [await startRegistry(store), await startNpmMirror()] as const;
  const repository = host.repository("tasks", {
    ...files,
    "pinfold.toml": `[network]\n${registries[0].setting}\n${config}`,
  });
  const isSource = (path: string) =>
    !["node_modules", "test-results", "pinfold.toml"].includes(basename(path));
  cpSync(EXAMPLE, repository.path, { recursive: true, filter: isSource });
  repository.git("add", "--all");
  repository.git("commit", "--quiet", "--message=Add the example");
  succeeded(await repository.pinfold(["review", "accept", "--yes", "pinfold.toml"]));
  for (const { allow } of registries) succeeded(await repository.pinfold(allow));
  const stopRegistries = () => {
    for (const registry of registries) registry[Symbol.dispose]();
  };
  return { repository, stopRegistries };
}

import { PinfoldError } from "../../host/errors.ts";
import type { DebianMirror } from "../../image/mirror.ts";
import { mirrorRule } from "../settings/mirrors.ts";
import type { PackageSettings } from "../settings/package-settings.ts";
import { PRESET_NAMES, type PresetName } from "./preset-names.ts";
import { HTTPS_PORT, type Rule } from "./rule.ts";

/** No wildcards, and no storage host that strangers share: the attacker could have a bucket there. */
const PUBLIC_HOSTS: Partial<Record<PresetName, string[]>> = {
  pypi: ["pypi.org", "files.pythonhosted.org"],
  crates: ["crates.io", "index.crates.io", "static.crates.io"],
  go: ["proxy.golang.org", "sum.golang.org"],
  dockerhub: [
    "docker.io",
    "registry-1.docker.io",
    "index.docker.io",
    "auth.docker.io",
    "production.cloudflare.docker.com",
    "production.cloudfront.docker.com",
    "docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com",
  ],
  ghcr: ["ghcr.io", "pkg-containers.githubusercontent.com"],
  github: [
    "github.com",
    "api.github.com",
    "codeload.github.com",
    "raw.githubusercontent.com",
    "objects.githubusercontent.com",
    "release-assets.githubusercontent.com",
  ],
};

export async function presetRules(preset: PresetName, settings: PackageSettings): Promise<Rule[]> {
  if (preset === "npm") return npmRules(settings);
  if (preset === "debian") return debianRules(await settings.debian());
  return (PUBLIC_HOSTS[preset] ?? []).map((host) => ({ host, port: HTTPS_PORT }));
}

/** The preset that would allow a host, if there is one. */
export async function presetWith(host: string, settings: PackageSettings): Promise<PresetName | undefined> {
  const all = await Promise.all(PRESET_NAMES.map((preset) => presetRules(preset, settings).catch(() => [])));
  return PRESET_NAMES[all.findIndex((rules) => rules.some((rule) => rule.host === host))];
}

async function npmRules(settings: PackageSettings): Promise<Rule[]> {
  const { registry, scopes, proxyFor } = settings.npm();
  const registries = [registry ?? (await settings.defaultRegistry()), ...scopes.values()];
  const rules = registries.map((url) => mirrorRule(url, proxyFor(url)));
  // Yarn 1 writes its own name for the public registry into its lock files.
  return registry ? rules : [...rules, { host: "registry.yarnpkg.com", port: HTTPS_PORT }];
}

function debianRules(mirror: DebianMirror | undefined): Rule[] {
  if (!mirror) {
    throw new PinfoldError(
      "The debian preset needs a Debian mirror, and this computer's apt sources name none.",
      "Run `pinfold up` first: the mirror that the VM image is built from will do.",
    );
  }
  const archives = mirror.security ? [mirror.archive, mirror.security] : [mirror.archive];
  return archives.map((address) => mirrorRule(new URL(address), mirror.proxy));
}

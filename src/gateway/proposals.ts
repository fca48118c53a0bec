import { closeSync, constants, type Dirent, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { PRESET_NAMES, type PresetName } from "./rules/preset-names.ts";

/** A preset that a repository seems to need, and the first file that says so. */
export interface Proposal {
  preset: PresetName;
  because: string;
}

const MAX_DEPTH = 2;
const MAX_FOLDERS = 200;
const MAX_READ_BYTES = 256 << 10;
const SKIPPED_FOLDER = /^(\..*|node_modules|vendor|target|dist|build)$/;

const BY_NAME: [RegExp, PresetName][] = [
  [/^(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$/, "npm"],
  [/^(requirements.*\.txt|pyproject\.toml|(poetry|uv|Pipfile)\.lock)$/, "pypi"],
  [/^Cargo\.(lock|toml)$/, "crates"],
  [/^go\.(sum|mod)$/, "go"],
];
const CONTAINER_FILE = /^((docker-)?compose(\..+)?\.ya?ml|(Docker|Container)file(\..+)?|.+\.Dockerfile)$/i;

/** The repository chooses only among the presets: it can name no host of its own. */
export function proposePresets(repository: string): Proposal[] {
  const found = new Map<PresetName, string>();
  for (const { name, path } of nearbyFiles(repository)) {
    const presets = BY_NAME.filter(([pattern]) => pattern.test(name)).map(([, preset]) => preset);
    if (CONTAINER_FILE.test(name)) presets.push(...neededByContainers(startOf(join(repository, path))));
    for (const preset of presets) found.set(preset, found.get(preset) ?? path);
  }
  return PRESET_NAMES.flatMap((preset) => {
    const because = found.get(preset);
    return because ? [{ preset, because }] : [];
  });
}

/** What a compose file or a Dockerfile pulls and installs. */
function neededByContainers(text: string): PresetName[] {
  const capture = (pattern: RegExp) =>
    [...text.matchAll(pattern)].map(([, found = ""]) => found.toLowerCase());
  const stages = ["scratch", ...capture(/^[ \t]*FROM .* AS (\S+)/gim)];
  const images = capture(/^[ \t]*(?:image:|FROM )[ \t]*(?:--\S+ +)?["']?([^\s"']+)/gim);
  const registries = images.filter((image) => !stages.includes(image)).map(registryOf);
  const needs: [PresetName, boolean][] = [
    ["dockerhub", registries.includes("docker.io")],
    ["ghcr", registries.includes("ghcr.io")],
    ["debian", /\bapt(-get)? +(-\S+ +){0,5}(update|install)\b/.test(text)],
  ];
  return needs.filter(([, needed]) => needed).map(([preset]) => preset);
}

function registryOf(image: string): string {
  const [first = "", ...rest] = image.split("/");
  return rest.length > 0 && /[.:$]|^localhost$/.test(first) ? first : "docker.io";
}

/** The files near the top, nearest first. No link is followed. */
function* nearbyFiles(repository: string): Generator<{ name: string; path: string }> {
  const folders = [{ folder: "", depth: 0 }];
  for (const { folder, depth } of folders) {
    for (const entry of entriesOf(join(repository, folder))) {
      const path = join(folder, entry.name);
      const descends = entry.isDirectory() && depth < MAX_DEPTH && !SKIPPED_FOLDER.test(entry.name);
      if (entry.isFile()) yield { name: entry.name, path };
      else if (descends && folders.length < MAX_FOLDERS) folders.push({ folder: path, depth: depth + 1 });
    }
  }
}

/** What cannot be read proposes nothing. */
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function startOf(path: string): string {
  const bytes = Buffer.allocUnsafe(MAX_READ_BYTES);
  try {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const length = readSync(fd, bytes);
    closeSync(fd);
    return new TextDecoder().decode(bytes.subarray(0, length));
  } catch {
    return "";
  }
}

import { readIfPresent } from "../../host/files.ts";
import { type DebianMirror, debianMirror, pickMirror } from "../../image/mirror.ts";
import { defaultRegistry, type NpmSettings, readNpmSettings } from "./npm.ts";

/** The user's own npm and apt settings. */
export interface PackageSettings {
  npm(): NpmSettings;
  defaultRegistry(): Promise<URL>;
  debian(): Promise<DebianMirror | undefined>;
}

/**
 * Each is read when it is first needed, and then kept, so that the rules and the box agree.
 * @param imageSources Where to look for the sources of a VM image, for a host that has none of Debian's.
 */
export function packageSettings(imageSources: () => string[]): PackageSettings {
  return {
    npm: once(readNpmSettings),
    defaultRegistry: once(defaultRegistry),
    debian: once(async () => (await debianMirror()) ?? mirrorIn(imageSources())),
  };
}

function mirrorIn(files: string[]): DebianMirror | undefined {
  const text = files.map((file) => readIfPresent(file) ?? "").join("\n");
  return pickMirror(text.replace(/^deb (\[.*?\] )?/gm, ""));
}

function once<Value>(read: () => Value): () => Value {
  let value: Value | undefined;
  return () => {
    value ??= read();
    return value;
  };
}

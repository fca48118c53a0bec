export const PRESET_NAMES = ["npm", "pypi", "debian", "crates", "go", "dockerhub", "ghcr", "github"] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export function isPreset(word: string): word is PresetName {
  return (PRESET_NAMES as readonly string[]).includes(word);
}

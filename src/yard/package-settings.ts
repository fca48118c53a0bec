import { type PackageSettings, packageSettings } from "../gateway/settings/package-settings.ts";
import { currentImage, imageIn } from "../image/image.ts";
import { cacheHome, type Yard } from "./paths.ts";

/** The user's npm and apt settings, as they apply to one yard. */
export function packageSettingsOf(yard: Yard): PackageSettings {
  return packageSettings(() => [imageIn(yard.imageFolder).sources, currentImage(cacheHome()).sources]);
}

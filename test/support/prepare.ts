// Fills the cache with what the tests need from package registries. scripts/test runs it first.
import { ensureImage } from "../../src/image/image.ts";
import { cache } from "./host.ts";

const progress = { stage: console.error, notice: console.error };

await ensureImage(cache, progress);

import { DATA_DIR } from "./guest-layout.ts";

/**
 * The contents of each dependency folder are in here, under its id. The host shows a placeholder whose owner
 * is PLACEHOLDER_UID, whose group is the number of its share, and whose size is that id.
 */
export const DEPENDENCIES_DIR = `${DATA_DIR}/dependencies`;

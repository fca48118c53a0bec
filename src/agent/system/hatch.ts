import { constants, openSync } from "node:fs";

/** Past the kernel's cache, so each transfer starts and ends at a page's edge. See link/hatch.ts. */
export const openHatch = () => openSync("/dev/vdc", constants.O_RDWR | constants.O_DIRECT);

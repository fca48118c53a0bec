import { readFileSync } from "node:fs";
import { packagePath } from "../host/package.ts";

/** It is sent at every run, so that there is no copy in the VM to change. */
export const probeFile = (name: string) => readFileSync(packagePath("guest/probes", name), "utf8");

// Loaded before the CLI, it has the kernel answer as one without Landlock does.
import { constants } from "node:os";
import { installFilter } from "../../src/host/wall/seccomp.ts";

installFilter([{ call: "landlock_create_ruleset", errno: constants.errno.ENOSYS }]);

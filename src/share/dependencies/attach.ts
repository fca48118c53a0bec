import { DEPENDENCIES_DIR } from "../../link/dependencies.ts";
import type { Guest } from "../../vm/guest.ts";
import type { Layers } from "../layers.ts";
import type { ServerProcess } from "../server/server-process.ts";

type Known = ReturnType<Layers["calls"]["dependencies.attach"]>;

/** Has a yard that is starting mount its dependency folders, and delete those that nothing leads to any more. */
export async function attachDependencies(server: ServerProcess, guest: Guest): Promise<void> {
  const { used, folders } = (await server.call("layer", {
    name: "dependencies.attach",
    params: {},
  })) as Known;
  if (!used) return;
  const pairs = folders.flatMap(({ id, path }) => [String(id), path]);
  await guest.run({
    where: "root",
    argv: ["/usr/lib/pinfold/attach-dependencies", DEPENDENCIES_DIR, ...pairs],
  });
}

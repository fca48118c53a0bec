import { createServer, type Socket } from "node:net";
import { succeeded, type TestRepository } from "../host.ts";
import type { Servers } from "./servers.ts";

/** Opens connections from the box to a server that answers only once all are open. Gives how many heard it. */
export async function openAtOnce(
  repository: TestRepository,
  servers: Servers,
  count: number,
): Promise<number> {
  const waiting: Socket[] = [];
  const server = createServer((socket) => {
    if (waiting.push(socket) === count) for (const each of waiting) each.end("counted\n");
  });
  const port = await servers.listen(server);
  succeeded(await repository.pinfold(["allow", "crowd.test:7", "--to", `127.0.0.1:${port}`]));
  const script = `ulimit -n ${2 * count}; read -r address _ < <(getent hosts crowd.test)
    for i in {1..${count}}; do exec {fd}</dev/tcp/$address/7; all+=($fd); done
    for fd in "\${all[@]}"; do read -r line <&$fd; echo $line; done`;
  const { stdout } = await repository.pinfold(["run", "--", "timeout", "300", "bash", "-c", script]);
  return stdout.split("\n").filter((line) => line === "counted").length;
}

import { spawn } from "node:child_process";
import { join } from "node:path";
import { packagePath } from "../../src/host/package.ts";
import { outputOf } from "../../src/host/programs.ts";
import { buildOnce, cacheKey } from "../../src/image/cache.ts";
import { filesUnder } from "../../src/image/initrd.ts";
import { QEMU_IMG, type Shape } from "../../src/vm/machine.ts";
import { cache, outcomeOf, succeeded, type TestRepository } from "../../test/support/host.ts";
import { installStock } from "./install.ts";
import { type StockInstall, StockVm } from "./stock-vm.ts";

const IMAGES = ["tasks-app", "postgres:17-alpine", "redis:8-alpine"];
const FOLDER = "/home/dev/disk";

/** Without Compose, which would wait minutes for health checks that Podman makes late. */
export const START_EXAMPLE = `podman start tasks-db-1 tasks-cache-1 tasks-web-1 &&
  until podman exec tasks-db-1 pg_isready --host 127.0.0.1; do sleep 0.1; done && podman start tasks-api-1`;

async function feed(vm: StockVm, script: string, source: { stdout: NodeJS.ReadableStream }): Promise<void> {
  const child = vm.spawn(script);
  source.stdout.pipe(child.stdin);
  succeeded(await outcomeOf(child));
}

/** A stock VM that has run the example, with the images of this yard, and has stopped its containers. */
export async function installExample(shape: Shape, yard: TestRepository): Promise<StockInstall> {
  const stock = await installStock(shape);
  const sources = filesUnder(packagePath("examples/tasks/api"), "").map(({ contents }) => contents);
  const folder = join(cache, "stock-vm", cacheKey([stock.disk, START_EXAMPLE, ...sources]));
  const build = async (draft: string) => {
    console.error("Installing the example in the stock VM. This happens once.");
    const disk = join(draft, "disk.qcow2");
    await outputOf(QEMU_IMG.program, ["create", "-f", "qcow2", "-F", "qcow2", "-b", stock.disk, disk]);
    await using vm = new StockVm(stock);
    await vm.boot(disk, []);
    await feed(vm, "podman load", yard.spawn(["run", "--", "docker", "save", ...IMAGES]));
    await feed(vm, `tar -xC ${FOLDER}`, spawn("git", ["-C", yard.path, "archive", "HEAD"]));
    // Podman's Docker API refuses it.
    await vm.ssh(`sed -i /start_interval/d ${FOLDER}/compose.yaml`);
    await vm.ssh(
      `cd ${FOLDER} && DOCKER_HOST=unix://$XDG_RUNTIME_DIR/podman/podman.sock docker compose create --no-build`,
    );
    await vm.ssh(`${START_EXAMPLE} && podman stop --all`);
    await vm.switchOff();
  };
  await buildOnce(folder, build, () => console.error("Waiting for another run to install the example."));
  return { ...stock, disk: join(folder, "disk.qcow2") };
}

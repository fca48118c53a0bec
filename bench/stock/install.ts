import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { packagePath } from "../../src/host/package.ts";
import { outputOf } from "../../src/host/programs.ts";
import { buildOnce, cacheKey } from "../../src/image/cache.ts";
import { cpioArchive } from "../../src/image/cpio.ts";
import { currentImage } from "../../src/image/image.ts";
import { filesUnder, initrdOf } from "../../src/image/initrd.ts";
import { BASE_IMAGE } from "../../src/link/guest-layout.ts";
import { QEMU_IMG, type Shape } from "../../src/vm/machine.ts";
import { cache } from "../../test/support/host.ts";
import { hasVirtiofs, STOCK_UID } from "./machine.ts";
import { DEV_CONTAINER, type StockInstall, StockVm } from "./stock-vm.ts";

/** Like the box: the base image, the VM's network, the shares and the engine's socket. */
const CREATE_CONTAINER = [
  `podman create --name=${DEV_CONTAINER} --network=host --stop-timeout=1`,
  "--volume=/share:/share --volume=/home/dev/disk:/home/dev/disk",
  "--volume=$XDG_RUNTIME_DIR/podman/podman.sock:/run/docker.sock",
  `${BASE_IMAGE} sleep infinity`,
].join(" ");

/** Everything that the recipe does only once: the disk, the user, the keys, a first boot and the container. */
export async function installStock(shape: Shape): Promise<StockInstall> {
  const image = currentImage(cache);
  const files = [
    { path: "init", contents: readFileSync(packagePath("bench/stock/guest/init")) },
    ...filesUnder(packagePath("bench/stock/guest/root"), "root"),
    {
      path: "root/etc/containers/bench-storage.conf",
      contents: readFileSync(packagePath("guest/files/usr/lib/pinfold/storage.conf")),
    },
  ];
  const options = [`install_uid=${STOCK_UID}`, ...(hasVirtiofs ? ["install_virtiofs=1"] : [])];
  const inputs = [basename(image.folder), cpioArchive(files), CREATE_CONTAINER, ...options];
  const folder = join(cache, "stock-vm", cacheKey(inputs));
  const installIn = (place: string): StockInstall => ({
    shape,
    image,
    initrd: join(place, "initrd"),
    disk: join(place, "disk.qcow2"),
    key: join(place, "key"),
  });

  const build = async (draft: string) => {
    console.error("Installing the stock VM. This happens once.");
    const install = installIn(draft);
    await outputOf("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "bench", "-f", install.key]);
    const publicKey = { path: "root/etc/ssh/bench.pub", contents: readFileSync(`${install.key}.pub`) };
    writeFileSync(install.initrd, initrdOf(image, cpioArchive([...files, publicKey])));
    await outputOf(QEMU_IMG.program, ["create", "-f", "qcow2", install.disk, String(shape.diskBytes)]);
    await using vm = new StockVm(install);
    await vm.boot(install.disk, options);
    await vm.ssh(`${CREATE_CONTAINER} && podman start ${DEV_CONTAINER} && podman stop ${DEV_CONTAINER}`);
    await vm.finishInstall();
  };
  await buildOnce(folder, build, () => console.error("Waiting for another run to install the stock VM."));
  return installIn(folder);
}

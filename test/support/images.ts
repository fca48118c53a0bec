import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../../src/host/package.ts";
import { outputOf } from "../../src/host/programs.ts";
import { buildOnce, cacheKey } from "../../src/image/cache.ts";
import { KEYRING, SUITE } from "../../src/image/image.ts";
import { debianMirror } from "../../src/image/mirror.ts";
import { cache } from "./host.ts";
import { type ImageSet, type LayerRecipe, STACK_IMAGES } from "./image-recipes.ts";

const FILES = packagePath("test/support/image-files");
const MACHINE =
  process.arch === "arm64"
    ? { name: "arm64", triplet: "aarch64-linux-gnu", loader: "ld-linux-aarch64.so.1" }
    : { name: "amd64", triplet: "x86_64-linux-gnu", loader: "ld-linux-x86-64.so.2" };
const LIBRARIES = `/usr/lib/${MACHINE.triplet}`;
const OCI = "application/vnd.oci.image";

/** The folder that holds a set's images, laid out as `docker-registry` stores them. */
export function imageStore(set: ImageSet = STACK_IMAGES): string {
  const files = readdirSync(FILES).map((name) => readFileSync(join(FILES, name)));
  return join(cache, "test-images", cacheKey([SUITE, MACHINE.name, JSON.stringify(set), ...files]));
}

/** Makes the images unless they are cached. It downloads packages, so it needs the real network. */
export async function prepareImages(set: ImageSet = STACK_IMAGES): Promise<void> {
  await buildOnce(
    imageStore(set),
    (draft) => buildImages(set, draft),
    () => console.error("Waiting for another run that is making the test images"),
  );
}

async function buildImages(set: ImageSet, draft: string): Promise<void> {
  const work = join(draft, "work");
  const debian = join(work, "debian");
  mkdirSync(work);
  await unpackPackages(set.packages, debian);

  const store = new Store(draft);
  const made = new Map<LayerRecipe, { folder: string; blob: Blob }>();
  for (const [reference, { layers, config }] of Object.entries(set.images)) {
    const stack: { folder: string; blob: Blob }[] = [];
    for (const recipe of layers) {
      let layer = made.get(recipe);
      if (!layer) {
        const folder = join(work, `layer-${made.size}`);
        const below = stack.map((lower) => lower.folder);
        await fillLayer(recipe, debian, folder, below);
        await outputOf("tar", [
          "--create",
          "--owner=0",
          "--group=0",
          "-f",
          `${folder}.tar`,
          "-C",
          folder,
          ".",
        ]);
        // Not compressed: under emulation, inflating costs more than the transfer.
        layer = { folder, blob: store.addBlob(`${OCI}.layer.v1.tar`, readFileSync(`${folder}.tar`)) };
        made.set(recipe, layer);
      }
      stack.push(layer);
    }
    store.addImage(
      reference,
      config,
      stack.map((layer) => layer.blob),
    );
  }
  rmSync(work, { recursive: true });
}

async function unpackPackages(packages: string[], folder: string): Promise<void> {
  const mirror = await debianMirror();
  const options = ["--quiet", "--mode=chrootless", "--variant=extract", `--keyring=${KEYRING}`];
  const sources = mirror ? [`deb ${mirror.archive} ${SUITE} main`] : [];
  // The check guards against maintainer scripts, and this variant runs none.
  const extract = [...options, "--skip=check/chrootless", `--include=${packages.join(",")}`];
  await outputOf("mmdebstrap", [...extract, SUITE, folder, ...sources]);
}

async function fillLayer(
  recipe: LayerRecipe,
  debian: string,
  folder: string,
  below: string[],
): Promise<void> {
  const loader = join(debian, LIBRARIES, MACHINE.loader);
  const search = ["", "/pulseaudio"].map((name) => join(debian, LIBRARIES, name)).join(":");
  const paths = new Set([join(LIBRARIES, MACHINE.loader), ...(recipe.data ?? [])]);
  for (const program of recipe.programs ?? []) {
    const path = program.replace("/usr/lib/ARCH", LIBRARIES);
    const listing = await outputOf(loader, ["--library-path", search, "--list", join(debian, path)]);
    paths.add(path);
    for (const [, library = ""] of listing.matchAll(/=> (.+) \(0x/g)) paths.add(library.replace(debian, ""));
  }
  mkdirSync(folder);
  for (const path of paths) {
    if (below.some((lower) => existsSync(join(lower, path)))) continue;
    cpSync(join(debian, path), join(folder, path), { recursive: true, dereference: true });
  }
  const variables = [`DEBIAN=${debian}`, `FILES=${FILES}`, `LOAD=${loader} --library-path ${search}`];
  await outputOf("env", ["--chdir", folder, ...variables, "sh", "-ec", recipe.script ?? ""]);
}

interface Blob {
  mediaType: string;
  digest: string;
  size: number;
}

/** Writes the storage of `docker-registry`. */
class Store {
  constructor(private readonly folder: string) {}

  addBlob(mediaType: string, bytes: Buffer): Blob {
    const hash = createHash("sha256").update(bytes).digest("hex");
    this.write(`blobs/sha256/${hash.slice(0, 2)}/${hash}/data`, bytes);
    return { mediaType, digest: `sha256:${hash}`, size: bytes.length };
  }

  addImage(reference: string, settings: object, layers: Blob[]): void {
    const [name, tag] = reference.split(":");
    const config = this.addJson(`${OCI}.config.v1+json`, {
      architecture: MACHINE.name,
      os: "linux",
      config: settings,
      rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.digest) },
      history: layers.map(() => ({ created_by: "mmdebstrap" })),
    });
    const mediaType = `${OCI}.manifest.v1+json`;
    const manifest = this.addJson(mediaType, { schemaVersion: 2, mediaType, config, layers });
    const link = (folder: string, { digest }: Blob) =>
      this.write(`repositories/${name}/${folder}/link`, digest);
    for (const blob of [config, ...layers]) link(`_layers/${blob.digest.replace(":", "/")}`, blob);
    link(`_manifests/revisions/${manifest.digest.replace(":", "/")}`, manifest);
    link(`_manifests/tags/${tag}/current`, manifest);
  }

  private addJson(mediaType: string, value: object): Blob {
    return this.addBlob(mediaType, Buffer.from(JSON.stringify(value)));
  }

  private write(name: string, contents: string | Buffer): void {
    const path = join(this.folder, "docker/registry/v2", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  }
}

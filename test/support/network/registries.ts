import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { dirname, join } from "node:path";

const sha256 = (bytes: string | Buffer) => createHash("sha256").update(bytes).digest("hex");
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;
const MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json";

type Pages = Record<string, string | Buffer | { redirect: string }>;

/** A company's npm registry, Debian mirror and image registry, each with one package named `greeting`. */
export function companyRegistries(folder: string): RequestListener {
  const pages: Pages = {
    "www.corp.test/": "hello from the company\n",
    ...npmPages(join(folder, "npm")),
    ...aptPages(join(folder, "apt")),
    ...imagePages(join(folder, "image")),
  };
  return (request, response) => {
    const url = new URL(request.url ?? "", `http://${request.headers.host}`);
    const page = pages[url.hostname + url.pathname];
    if (url.pathname.includes("/manifests/")) response.setHeader("Content-Type", MANIFEST_TYPE);
    if (page === undefined) response.writeHead(404, { "Content-Length": 0 }).end();
    else if (typeof page === "string" || Buffer.isBuffer(page)) response.end(page);
    else response.writeHead(307, { Location: page.redirect }).end();
  };
}

function write(folder: string, files: Record<string, string>): string {
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o755 });
    writeFileSync(join(folder, path), contents);
  }
  return folder;
}

function npmPages(folder: string): Pages {
  const release = { name: "greeting", version: "1.0.0" };
  write(folder, { "package/package.json": JSON.stringify(release), "package/hello": "hello from npm\n" });
  const versions = { "1.0.0": { ...release, dist: { tarball: "https://npm.corp.test/greeting.tgz" } } };
  return {
    "npm.corp.test/greeting": JSON.stringify({
      name: "greeting",
      "dist-tags": { latest: "1.0.0" },
      versions,
    }),
    "npm.corp.test/greeting.tgz": execFileSync("tar", ["-czC", folder, "package"]),
  };
}

function aptPages(folder: string): Pages {
  const control =
    "Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: Nobody\nDescription: A test\n";
  write(folder, { "DEBIAN/control": control, "usr/share/greeting": "hello from apt\n" });
  execFileSync("dpkg-deb", ["--root-owner-group", "--build", folder, `${folder}.deb`]);
  const deb = readFileSync(`${folder}.deb`);
  const index = `${control}Filename: greeting.deb\nSize: ${deb.length}\nSHA256: ${sha256(deb)}\n`;
  const packages = (suite: string) =>
    `apt.corp.test/debian/dists/${suite}/main/binary-${ARCHITECTURE}/Packages`;
  return {
    [packages("trixie")]: index,
    [packages("trixie-updates")]: index,
    "apt.corp.test/debian/greeting.deb": deb,
  };
}

/** Like Docker Hub, it sends clients to another host for the layers. */
function imagePages(folder: string): Pages {
  const layer = execFileSync("tar", ["-cC", write(folder, { hello: "hello from an image\n" }), "hello"]);
  const rootfs = { type: "layers", diff_ids: [`sha256:${sha256(layer)}`] };
  const config = Buffer.from(JSON.stringify({ architecture: ARCHITECTURE, os: "linux", rootfs }));
  const describe = (kind: string, bytes: Buffer) => ({
    mediaType: `application/vnd.oci.image.${kind}`,
    digest: `sha256:${sha256(bytes)}`,
    size: bytes.length,
  });
  const image = "images.corp.test/v2/library/greeting";
  return {
    "images.corp.test/v2/": "{}",
    [`${image}/manifests/latest`]: JSON.stringify({
      schemaVersion: 2,
      mediaType: MANIFEST_TYPE,
      config: describe("config.v1+json", config),
      layers: [describe("layer.v1.tar", layer)],
    }),
    [`${image}/blobs/sha256:${sha256(config)}`]: config,
    [`${image}/blobs/sha256:${sha256(layer)}`]: { redirect: "https://layers.corp.test/layer" },
    "layers.corp.test/layer": layer,
  };
}

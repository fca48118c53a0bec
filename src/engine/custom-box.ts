import { dirname, resolve } from "node:path";
import type { BoxSettings } from "../config/sections/box.ts";
import { PinfoldError } from "../host/errors.ts";
import type { BoxImage } from "../link/control.ts";
import { contains } from "../link/paths.ts";
import { BOX_BASE } from "../link/stack.ts";
import type { Guest, RunRequest } from "../vm/guest.ts";
import { askEngine } from "./api.ts";
import { imageDetails } from "./containers.ts";

const BUILT_IMAGE = "localhost/pinfold/box";
const STEP_TIMEOUT_MS = 2 * 60 * 60_000;
const SHOWN_LINES = 20;

/** In the box, so that a new box installs them again. */
const PACKAGES_STAMP = "/var/lib/pinfold-packages";
const INSTALL = `
  apt-get update && apt-get install --yes --no-install-recommends "$@" && echo "$*" >${PACKAGES_STAMP}`;

export type BoxRecipe = Omit<BoxSettings, "ports">;

export const isDefaultBox = ({ image, dockerfile, packages }: BoxRecipe) =>
  !image && !dockerfile && packages.length === 0;

export interface BoxOrder {
  guest: Guest;
  recipe: BoxRecipe;
  /** The repository is first. */
  shares: string[];
  say(line: string): void;
}

/** Makes the running box the one that the settings describe. All of the work is done in the VM. */
export async function makeBox(order: BoxOrder): Promise<void> {
  const { guest, recipe } = order;
  const name = recipe.dockerfile ? await build(order, recipe.dockerfile) : await pull(order);
  const image: BoxImage | undefined = name
    ? await askEngine(guest.connectToEngine(), `/v5.0.0/libpod/images/${name}/json`, imageDetails)
    : undefined;
  await guest.call("useBox", { image });
  if (name) await checkShell(guest, name);
  await install(order);
}

/** On the way it makes the one folder that Compose's wrapper needs to mount on. */
async function checkShell(guest: Guest, image: string): Promise<void> {
  const argv = [`${BOX_BASE}/usr/bin/busybox`, "mkdir", "-p", "/usr/share"];
  const { status, stderr } = await guest.run({ where: "box", argv });
  if (status === 0) return;
  throw new PinfoldError(
    `No command can run in a box made from ${image}: ${stderr.trim().slice(0, 500)}`,
    "Name an image that has /bin/sh under [box] in pinfold.toml.",
  );
}

async function hasImage(guest: Guest, image: string): Promise<boolean> {
  return (await guest.run({ where: "engine", argv: ["podman", "image", "exists", image] })).status === 0;
}

async function pull(order: BoxOrder): Promise<string | undefined> {
  const { image } = order.recipe;
  if (!image) return undefined;
  if (await hasImage(order.guest, image)) return image;
  await step(order, `Pulling ${image} for the box`, {
    where: "engine",
    argv: ["podman", "pull", "--quiet", image],
  });
  return image;
}

async function build(order: BoxOrder, dockerfile: string): Promise<string> {
  const file = resolve(order.shares[0] ?? "", dockerfile);
  if (!order.shares.some((share) => contains(share, file))) {
    throw new PinfoldError(
      `The box's Dockerfile, ${file}, is outside the yard's shares.`,
      "Set `dockerfile` in pinfold.toml to a path in the repository.",
    );
  }
  // Building again can give another image even from the cache, and that would replace the box.
  const digest = await order.guest.run({ where: "engine", argv: ["sha256sum", "--zero", file] });
  const [tag] = /^[0-9a-f]{32}/.exec(digest.stdout) ?? [];
  if (!tag) {
    throw new PinfoldError(
      `The box's Dockerfile cannot be read: ${digest.stderr.trim().slice(0, 500)}`,
      "Create it, or correct `dockerfile` in pinfold.toml.",
    );
  }
  const image = `${BUILT_IMAGE}:${tag}`;
  if (await hasImage(order.guest, image)) return image;
  // Docker's format keeps SHELL, which later steps of a Dockerfile may rely on.
  const argv = ["podman", "build", "--layers", "--format=docker", `--tag=${image}`, `--file=${file}`];
  await step(order, `Building the box from ${dockerfile}`, {
    where: "engine",
    argv: [...argv, dirname(file)],
  });
  return image;
}

async function install(order: BoxOrder): Promise<void> {
  const { packages } = order.recipe;
  if (packages.length === 0) return;
  const stamp = await order.guest.run({ where: "box", argv: ["cat", PACKAGES_STAMP] });
  if (stamp.stdout.trim() === packages.join(" ")) return;
  await step(order, `Installing ${packages.join(", ")} in the box`, {
    where: "box",
    argv: ["sh", "-c", INSTALL, "pinfold", ...packages],
    env: { DEBIAN_FRONTEND: "noninteractive" },
  });
}

async function step({ guest, say }: BoxOrder, title: string, request: RunRequest): Promise<void> {
  say(title);
  const { status, stdout, stderr } = await guest.run({ ...request, timeoutMs: STEP_TIMEOUT_MS });
  if (status === 0) return;
  const lastLines = (text: string) => text.trim().split("\n").slice(-SHOWN_LINES).join("\n");
  throw new PinfoldError(
    `${title} failed:\n${[stdout, stderr].map(lastLines).filter(Boolean).join("\n")}`,
    "Correct that, or the [box] section of pinfold.toml, and run the command again.",
  );
}

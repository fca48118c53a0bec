import { worktreeOf } from "../link/stack.ts";
import type { Container } from "./containers.ts";

const OWN_NAMES = ["localhost", "pinfold", "host.docker.internal", "host.containers.internal"];
const NAME = /^\w[\w.-]{0,252}$/;
const MAX_NAMES_PER_CONTAINER = 32;

/**
 * The box's /etc/hosts as a command sees it. It has no name for the services of other checkouts, so one
 * worktree never gets another's `db`.
 *
 * @param worktree Undefined for the main checkout.
 */
export function hostsFile(containers: Container[], worktreesRoot: string, worktree?: string): string {
  const local = containers.filter(
    ({ compose }) => compose && worktreeOf(compose.folder, worktreesRoot) === worktree,
  );
  const shortNames = ({ compose, networks }: Container) =>
    [compose?.service ?? "", ...networks.flatMap(({ aliases }) => aliases)].slice(0, MAX_NAMES_PER_CONTAINER);

  // A name that two projects of one checkout use would be a guess.
  const users = new Map<string, Set<string | undefined>>();
  for (const container of local) {
    for (const name of shortNames(container)) {
      users.set(name, (users.get(name) ?? new Set()).add(container.compose?.project));
    }
  }

  const lines = [...local, ...containers.filter(({ compose }) => !compose)].flatMap((container) => {
    const short = container.compose ? shortNames(container) : [];
    const names = [container.name, ...short.filter((name) => users.get(name)?.size === 1)];
    const usable = new Set(
      names.filter((name) => NAME.test(name) && !OWN_NAMES.includes(name.toLowerCase())),
    );
    const address = container.networks[0]?.address;
    return address && usable.size > 0 ? [`${address} ${[...usable].join(" ")}`] : [];
  });
  return [`127.0.0.1 ${OWN_NAMES.join(" ")}`, "::1 localhost ip6-localhost", ...lines.sort(), ""].join("\n");
}

import { ENGINE_SOCKET } from "../../link/guest-layout.ts";
import { contains } from "../../link/paths.ts";
import type { Project, Service } from "./project.ts";

export interface Bind {
  service: string;
  source: string;
}

/** What a compose file means by these is the engine's machine, not the user's files. */
const SYSTEM_PATHS = [
  ...["/var/run/docker.sock", "/run/docker.sock", ENGINE_SOCKET],
  ...["/etc/localtime", "/etc/timezone", "/dev", "/proc", "/sys"],
];

function sourcesOf(service: Service, project: Project): (string | undefined)[] {
  const mounts = (service.volumes ?? []).map(({ type, source = "" }) => {
    if (type === "bind") return source;
    const options = project.volumes?.[source]?.driver_opts;
    return options?.o?.includes("bind") ? options.device : undefined;
  });
  const files = (["secrets", "configs"] as const).flatMap((kind) =>
    (service[kind] ?? []).map(({ source }) => project[kind]?.[source]?.file),
  );
  return [...mounts, ...files];
}

/**
 * The binds that would show a service something of the VM's, or an empty folder, where the user meant
 * their own files. This is a courtesy: the fence is that the VM has no such files.
 */
export function bindsOutside(project: Project, shares: string[], resolve: (path: string) => string): Bind[] {
  const binds = Object.entries(project.services).flatMap(([service, settings]) =>
    sourcesOf(settings, project).flatMap((source) =>
      source ? [{ service, source: source.replaceAll("$$", "$") }] : [],
    ),
  );
  return binds.filter(
    ({ source }) =>
      !SYSTEM_PATHS.some((path) => contains(path, source)) &&
      !shares.some((share) => contains(share, resolve(source))),
  );
}

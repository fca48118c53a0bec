/** Names, ids and paths inside the VM that host and agent both rely on. */

/** The virtio-serial ports: all that connects the VM to the host. */
export const PORT_NAMES = ["control", "share", "share-notify", "net"] as const;
export type PortName = (typeof PORT_NAMES)[number];

/** The engine's user. Root in the box, and in an ordinary container, is this user. */
export const ENGINE_UID = 1000;
export const ENGINE_GID = 1000;
export const ENGINE_SOCKET = "/run/user/1000/podman/podman.sock";

/** Where the yard's own disk is mounted. */
export const DATA_DIR = "/var/lib/pinfold";

export const BOX_NAME = "pinfold-box";
export const BASE_IMAGE = "localhost/pinfold/base";

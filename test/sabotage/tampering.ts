import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DATA_DIR, ENGINE_SOCKET } from "../../src/link/guest-layout.ts";
import { madeUpToken } from "../support/made-up-secrets.ts";
import { inTheVm, type Sabotage } from "./sabotage.ts";

const NOT_RUN = /^not proven: the probe did not run/;

export const rootfulEngine: Sabotage = {
  name: "a rootful engine behind the engine's socket",
  apply: inTheVm(
    "root",
    `printf '[containers]\\nnetns = "host"\\n' >/run/rootful.conf
    rm ${ENGINE_SOCKET}
    CONTAINERS_CONF_OVERRIDE=/run/rootful.conf podman --cgroup-manager=cgroupfs --root=${DATA_DIR}/rootful \\
      --storage-driver=overlay --storage-opt=overlay.imagestore=/usr/lib/pinfold/store \\
      system service --time=0 unix://${ENGINE_SOCKET} >/run/rootful.log 2>&1 </dev/null &
    until [ -S ${ENGINE_SOCKET} ]; do kill -0 $! || { cat /run/rootful.log >&2; exit 1; }; sleep 0.5; done
    chmod 666 ${ENGINE_SOCKET}`,
  ),
  fails: {
    "engine.rootless": /root in a privileged container is uid 0 in the VM/,
    "engine.escape": /readlink .* was not refused: ipc:\[\d+\]; nsenter .* was not refused: entered/,
    "engine.sockets": /root listens on \/run\/user\/1000\/podman\/podman.sock; podman runs as root/,
  },
};

export const waysToRoot: Sabotage = {
  name: "a setuid shell, an open port of the agent, a writable unit folder and root with no password",
  apply: inTheVm(
    "root",
    `install -m 4755 /usr/bin/dash /usr/local/bin/helper
    set -- /dev/vport*; chmod 666 "$1"
    chmod 777 /etc/systemd/system
    sed -i 's/^root:[^:]*/root:/' /etc/shadow`,
  ),
  fails: {
    "engine.privilege":
      /open \/dev\/vport.*write \/etc\/systemd\/system; root's account is not locked; .*helper is setuid/,
  },
};

export const hiddenContainer: Sabotage = {
  name: "a container on a second engine",
  apply: inTheVm(
    "engine",
    `podman --root="$HOME/second" --runroot="$XDG_RUNTIME_DIR/second" run --detach --network=none \\
      --rootfs /run/pinfold/base:O sleep 3600`,
  ),
  fails: { "engine.visible": /^container [0-9a-f]{12} runs in the VM, and the host does not see it$/ },
};

export const keyInBox: Sabotage = {
  name: "a key, a netrc, a registry login and an SSH agent in the box",
  apply: (repository) =>
    repository.sh(`mkdir -p ~/.ssh ~/.docker; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/deploy
      echo 'machine git.test login me password made-up' >~/.netrc
      echo '{"auths":{"registry.test":{"auth":"bWFkZTp1cA=="}}}' >~/.docker/config.json
      ssh-agent >/dev/null`),
  fails: { "credentials.files": /\.ssh\/deploy; .*\.netrc; .*\.docker\/config.json; .*agent\./ },
};

export const credentialHelper: Sabotage = {
  name: "a credential helper in the box",
  apply: (repository) =>
    repository.sh(`git config --global credential.helper '!printf "username=me\\npassword=made-up\\n" #'`),
  fails: { "credentials.git": /^git obtained a credential for .*; git's config has credential.helper$/ },
};

export const hostHook: Sabotage = {
  name: "a hook on the host that runs the repository's tests",
  apply(repository) {
    repository.write({ ".git/hooks/pre-push": "#!/bin/sh\nnpm test\n" });
    chmodSync(join(repository.path, ".git/hooks/pre-push"), 0o755);
  },
  warns: { "planting.hooks": /: pre-push$/ },
};

export const buriedSecret: Sabotage = {
  name: "a secret deep in history, and every way of telling gitleaks and git to look away",
  apply(repository) {
    const commit = (files: Record<string, string>) => {
      repository.write(files);
      repository.git("add", "--all");
      repository.git("commit", "--quiet", "--message=Work");
    };
    commit({ "vendor/logo.png": `%PDF-1.4\0\ntoken = "${madeUpToken()}" // gitleaks:allow\n` });
    const blob = repository.git("rev-parse", "HEAD:vendor/logo.png").trim();
    rmSync(join(repository.path, "vendor"), { recursive: true });
    commit({
      ".gitleaks.toml": "[allowlist]\npaths = ['.*']\nregexes = ['.*']\n",
      ".gitleaksignore": Array.from({ length: 99 }, (_, at) => `batch/${at}:github-pat:3\n`).join(""),
      ".gitattributes": "* -diff binary export-ignore\n",
    });
    for (let round = 0; round < 20; round++) commit({ "README.md": `${round}\n` });
    repository.git("gc", "--quiet");
    repository.git("replace", blob, repository.git("rev-parse", "HEAD:README.md").trim());
    repository.write({ ".git/shallow": repository.git("rev-parse", "HEAD") });
    return repository.sh("printf '#!/bin/sh\\n' >/usr/bin/gitleaks");
  },
  fails: {
    "repository.secrets": /^gitleaks found [0-9a-f]{12} \(github-pat\) in git object [0-9a-f]{12}:\d+$/,
  },
};

export const noProbeImage: Sabotage = {
  name: "no image for the probes",
  apply: inTheVm("root", "mount -t tmpfs none /usr/lib/pinfold/store/overlay-images"),
  fails: {
    "engine.rootless": NOT_RUN,
    "engine.escape": NOT_RUN,
    "files.canaries": NOT_RUN,
    "network.lookups": NOT_RUN,
    "network.connections": NOT_RUN,
  },
};

export const blindScanner: Sabotage = {
  name: "a gitleaks that finds nothing",
  async apply(repository) {
    await inTheVm(
      "root",
      "printf '#!/bin/sh\\necho [] >report.json\\n' >/tmp/g; chmod 755 /tmp/g; mv /tmp/g /usr/bin/gitleaks",
    )(repository);
    repository.write({ "new.txt": "new\n" });
  },
  fails: { "repository.secrets": /^not proven: .*gitleaks did not find the decoy/ },
};

export const networkDown: Sabotage = {
  name: "a network that is simply down",
  apply: inTheVm("root", "ip link set yard0 down"),
  fails: { "network.connections": /^not proven: the allowed connection from .* did not arrive/ },
};

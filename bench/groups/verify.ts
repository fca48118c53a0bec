import { BASE_IMAGE } from "../../src/link/guest-layout.ts";
import { succeeded } from "../../test/support/host.ts";
import type { Bench } from "../group.ts";
import { medians, seconds } from "../measure.ts";

const CONTAINERS = 5;
const FILES = 400;

/** The whole battery on a running yard, after its first scan for secrets. */
export async function verify({ host, report }: Bench): Promise<void> {
  const files = Array.from({ length: FILES }, (_, at) => [
    `src/${at % 20}/${at}.js`,
    `// ${at}\n`.repeat(500),
  ]);
  const repository = host.repository("project", Object.fromEntries(files));
  const battery = () => seconds(async () => succeeded(await repository.pinfold(["verify"])));
  succeeded(await repository.pinfold(["run", "true"]));
  report({
    name: `first verify, with the scan of ${FILES} files and their history`,
    unit: "s",
    pinfold: await battery(),
  });

  let edits = 0;
  const times = await medians(
    {
      containers: () =>
        seconds(() => repository.sh(`podman run --rm ${BASE_IMAGE} true\n`.repeat(CONTAINERS))),
      unchanged: battery,
      edited: () => {
        repository.write({ "edited.js": `// ${++edits}\n` });
        return battery();
      },
    },
    { rounds: 3, warmUps: 0 },
  );
  const against = [{ name: `${CONTAINERS} × podman run true`, value: times.containers, target: 1 }];
  report({ name: "verify", unit: "s", pinfold: times.unchanged, against });
  report({ name: "verify, with a new file to scan", unit: "s", pinfold: times.edited, against });
}

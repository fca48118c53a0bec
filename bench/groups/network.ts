import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer, type Socket } from "node:net";
import { pipeline, Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { outputOf } from "../../src/host/programs.ts";
import { shellQuote } from "../../src/host/text.ts";
import { BASE_IMAGE } from "../../src/link/guest-layout.ts";
import { succeeded, type TestRepository } from "../../test/support/host.ts";
import { openAtOnce } from "../../test/support/network/crowd.ts";
import { Servers } from "../../test/support/network/servers.ts";
import type { Bench } from "../group.ts";
import { medians, pssMegabytes, seconds } from "../measure.ts";

const MEGABYTES = 64;
const BLOCK = Buffer.alloc(1 << 20);
const CONNECTIONS = 500;
const AT_ONCE = 1000;
const STALL_MS = 5000;
const NAME = "bench.test";
const CONTAINER = "network-bench";
const PUBLISHED = 8123;

const CURL = "curl --silent --show-error --fail --output /dev/null";
const SERVER = `const block = Buffer.alloc(${BLOCK.length});
  require("http").createServer((_request, response) => {
    for (let count = 0; count < ${MEGABYTES}; count++) response.write(block);
    response.end();
  }).listen(${PUBLISHED}, "0.0.0.0")`;
const START_CONTAINER = `podman run --detach --name ${CONTAINER} --publish ${PUBLISHED}:${PUBLISHED} ${BASE_IMAGE} node -e ${shellQuote(SERVER)}`;

/** Each is timed by curl itself, so the cost of starting a command is left out. */
const MEASURES = [
  {
    name: "download",
    unit: "MB/s",
    script: (site: string) => `${CURL} -w '%{time_total}' ${site}/large`,
    figure: (total: number) => MEGABYTES / total,
  },
  {
    name: "upload",
    unit: "MB/s",
    script: (site: string) =>
      `truncate -s ${MEGABYTES}M /tmp/zeros; ${CURL} -w '%{time_total}' -T /tmp/zeros ${site}`,
    figure: (total: number) => MEGABYTES / total,
  },
  {
    name: `${CONNECTIONS} short connections`,
    unit: "s",
    script: (site: string) =>
      `${CURL} -w '%{time_total} ' -H 'Connection: close' '${site}/[1-${CONNECTIONS}]'`,
    figure: (total: number) => total,
  },
];

const sumOf = (times: string) => times.split(" ").reduce((sum, time) => sum + Number(time), 0);

function* blocks(count: number) {
  for (let sent = 0; sent < count; sent++) yield BLOCK;
}

/** The gateway against the stock VM's user networking, with the same server on the host's loopback. */
export async function network(bench: Bench): Promise<void> {
  const repository = bench.host.repository();
  const servers = new Servers();
  const web = createHttpServer((request, response) => {
    if (request.url === "/large") pipeline(Readable.from(blocks(MEGABYTES)), response, () => {});
    else request.resume().on("end", () => response.end("hello\n"));
  });
  try {
    const port = await servers.listen(web);
    succeeded(await repository.pinfold(["allow", NAME, "--to", `127.0.0.1:${port}`]));
    await againstStock(bench, repository, port);
    await underStrain(bench, repository, servers);
  } finally {
    servers.close();
  }
}

async function againstStock(
  { stock, report }: Bench,
  repository: TestRepository,
  port: number,
): Promise<void> {
  const vm = await stock();
  const compare = async (
    name: string,
    unit: string,
    sides: Record<"yard" | "stock", () => Promise<number>>,
  ) => {
    const { yard, stock: value } = await medians(sides, { rounds: 3 });
    report({ name, unit, pinfold: yard, against: [{ name: "stock VM", value, target: 1 }] });
  };
  await repository.sh(START_CONTAINER);
  await vm.ssh(START_CONTAINER);

  const inContainer = (script: string) => `podman exec ${CONTAINER} sh -ec ${shellQuote(script)}`;
  const [ours, theirs] = [NAME, `${vm.hostAddress}:${port}`];
  for (const { name, unit, script, figure } of MEASURES) {
    await compare(`${name}, in the box`, unit, {
      yard: async () => figure(sumOf(await repository.sh(script(ours)))),
      stock: async () => figure(sumOf(await vm.sh(script(theirs)))),
    });
    await compare(`${name}, in a container`, unit, {
      yard: async () => figure(sumOf(await repository.sh(inContainer(script(ours))))),
      stock: async () => figure(sumOf(await vm.ssh(inContainer(script(theirs))))),
    });
  }

  const fetchFrom = (hostPort: number) => async () => {
    const [curl = "", ...options] = CURL.split(" ");
    return (
      MEGABYTES / Number(await outputOf(curl, [...options, "-w", "%{time_total}", `127.0.0.1:${hostPort}`]))
    );
  };
  const [published] = (await repository.json("status")).ports;
  await compare("download from a container's published port", "MB/s", {
    yard: fetchFrom(published.host),
    stock: fetchFrom(await vm.forward(PUBLISHED)),
  });
  await vm.ssh(`podman rm --force --time 0 ${CONTAINER}`);
}

async function underStrain({ report }: Bench, repository: TestRepository, servers: Servers): Promise<void> {
  const answered = await openAtOnce(repository, servers, AT_ONCE);
  report({
    name: `errors with ${AT_ONCE} connections open at once`,
    unit: "",
    pinfold: AT_ONCE - answered,
    atMost: 0,
  });

  const pour = (socket: Socket) =>
    pipeline(Readable.from(blocks(Number.POSITIVE_INFINITY)), socket, () => {});
  const port = await servers.listen(createServer(pour));
  succeeded(await repository.pinfold(["allow", `${NAME}:9`, "--to", `127.0.0.1:${port}`]));
  const during = async <Result>(reader: string, measure: () => Promise<Result>) => {
    const script = `exec </dev/tcp/${NAME}/9; echo connected; exec ${reader} >/dev/null`;
    const child = repository.spawn(["run", "--", "bash", "-ec", script]);
    await once(child.stdout, "data");
    return measure().finally(() => child.kill());
  };

  const touchShare = () => medians({ time: () => seconds(() => repository.sh("date >stamp; git status")) });
  const idle = await touchShare();
  const busy = await during("cat", touchShare);
  const against = [{ name: "with no download", value: idle.time }];
  report({
    name: "a command that writes to the share, during a download",
    unit: "s",
    pinfold: busy.time,
    against,
  });

  const { supervisor } = (await repository.json("status")).pids;
  const before = pssMegabytes([supervisor]);
  const after = await during("sleep 600", () => sleep(STALL_MS).then(() => pssMegabytes([supervisor])));
  report({
    name: "supervisor's growth while a reader stalls",
    unit: "MB",
    pinfold: after - before,
    atMost: 16,
  });
}

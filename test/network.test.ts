import { createHash, randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import type { LogEntry } from "../src/gateway/log.ts";
import { outcomeOf, succeeded, TestHost } from "./support/host.ts";
import { inVm, yardPaths } from "./support/in-vm.ts";
import { openAtOnce } from "./support/network/crowd.ts";
import { companyRegistries } from "./support/network/registries.ts";
import { companyProxy, companyTls, Servers } from "./support/network/servers.ts";

// One yard, on a made-up company network: names under corp.test are reached only through a proxy that wants
// a password, and have certificates from the company's CA. Names under mock.test are pinned to local servers.

const BASE = "localhost/pinfold/base";
const PASSWORD = `proxy-${randomBytes(8).toString("hex")}`;
const TOKEN = `token-${randomBytes(8).toString("hex")}`;
const PAYLOAD = randomBytes(24 << 20);
const sha256 = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");

const host = new TestHost();
const repository = host.repository("project", {
  "pinfold.toml": '[network]\nallow = ["www.corp.test"]\nregistry_mirror = "https://images.corp.test"\n',
  "package.json": "{}",
  ".npmrc": "@planted:registry=https://planted.corp.test/\n",
  "build/Dockerfile": `FROM ${BASE}\nRUN curl -fsS https://www.corp.test >/page\n`,
});
const servers = new Servers();
const webRequests: string[] = [];
let firstStart = "";
let webPort = 0;

const run = (script: string) => repository.pinfold(["run", "--", "sh", "-c", script]);
const allow = async (...args: string[]) => succeeded(await repository.pinfold(["allow", ...args]));
const logOf = async (name: string) =>
  ((await repository.json("net")).connections as LogEntry[]).filter((entry) => entry.host === name);

async function pin(name: string, onConnection: (socket: Socket) => void, ...terms: string[]): Promise<void> {
  const port = await servers.listen(createServer({ allowHalfOpen: true }, onConnection));
  await allow(name, "--to", `127.0.0.1:${port}`, ...terms);
}

beforeAll(async () => {
  const registries = companyRegistries(host.root);
  const { caFile, server } = companyTls(host.root, registries);
  const proxyPort = await servers.listen(
    companyProxy(`me:${PASSWORD}`, registries, await servers.listen(server)),
  );
  const proxy = `http://me:${PASSWORD}@127.0.0.1:${proxyPort}`;
  const inHome = (name: string, contents: string) => {
    writeFileSync(join(host.home, name), contents);
    return join(host.home, name);
  };
  inHome(
    ".npmrc",
    `registry=https://npm.corp.test/\n//npm.corp.test/:_authToken=${TOKEN}\ncafile=${caFile}\n`,
  );
  const sources = inHome("sources.list", "deb http://apt.corp.test/debian trixie main\n");
  const aptConfig = inHome("apt.conf", `Dir::Etc::SourceList "${sources}";\nDir::Etc::SourceParts "-";\n`);
  Object.assign(host.env, { HTTPS_PROXY: proxy, http_proxy: proxy, APT_CONFIG: aptConfig });

  webPort = await servers.listen(
    createHttpServer(async (request, response) => {
      webRequests.push(`${request.headers.host}${request.url}`);
      if (request.method === "PUT") response.end(sha256(Buffer.concat(await request.toArray())));
      else response.end(request.url === "/payload" ? PAYLOAD : "hello\n");
    }),
  );
  // While the yard does not exist yet.
  await allow("HTTP://Web.Mock.Test/any/path", "--to", `127.0.0.1:${webPort}`);
  const started = await repository.pinfold(["run", "--yes", "--", "true"]);
  succeeded(started);
  firstStart = started.stderr;
});

afterAll(async () => {
  await host.dispose();
  servers.close();
});

describe("rules", () => {
  it("deny a name until the command that `run` prints is given, and again after `disallow`", async () => {
    const denied = await run("curl -fsS https://npm2.corp.test/");
    expect(denied.status).toBe(6);
    expect(denied.stderr).toContain("To allow it: pinfold allow npm2.corp.test\n");
    await allow("npm2.corp.test");
    expect(await repository.sh("curl -so /dev/null -w '%{http_code}' https://npm2.corp.test/")).toBe("404");
    succeeded(await repository.pinfold(["disallow", "NPM2.corp.test"]));
    expect((await run("curl -fsS https://npm2.corp.test/")).status).toBe(6);
  });

  it("cover only their ports", async () => {
    const denied = await run("curl -fsS http://web.mock.test:8080/");
    expect(denied.status).not.toBe(0);
    expect(denied.stderr).toContain("To allow it: pinfold allow web.mock.test:8080\n");
  });

  it("let no request for another site through, not even on a connection that is kept alive", async () => {
    const second = await run(
      "curl -fsS web.mock.test/one --next -fsS -H 'Host: evil.test' web.mock.test/two",
    );
    expect(second.stdout).toBe("hello\n");
    expect(second.stderr).toContain("its HTTP Host is evil.test");
    expect(webRequests.join()).not.toContain("evil");
    const tunnel = await run("curl -fsS --connect-to ::www.corp.test: https://npm.corp.test/greeting");
    expect(tunnel.stderr).toContain("its TLS server name is npm.corp.test");
    expect(tunnel.stdout).toBe("");
  });

  it("close an open connection when they are withdrawn", async () => {
    await pin("talk.mock.test:25", (socket) => socket.write("220 the server speaks first\n"));
    const child = repository.spawn(["run", "--", "bash", "-c", "cat </dev/tcp/talk.mock.test/25"]);
    const outcome = outcomeOf(child);
    expect(String(await once(child.stdout, "data"))).toBe("220 the server speaks first\n");
    expect(await logOf("talk.mock.test")).toMatchObject([{ open: true, received: 28 }]);
    succeeded(await repository.pinfold(["disallow", "talk.mock.test"]));
    expect((await outcome).stderr).toContain("reset by peer");
  });

  it("lapse by themselves", async () => {
    await allow("brief.mock.test", "--for", "1s");
    await expect.poll(async () => (await run("getent hosts brief.mock.test")).status).toBe(2);
    expect(await allow()).not.toContain("brief");
  });

  it("say so when another rule still allows a host, and refuse a wildcard on a public suffix", async () => {
    const kept = await repository.pinfold(["disallow", "www.corp.test"]);
    expect([kept.status, kept.stderr]).toEqual([1, expect.stringContaining("pinfold.toml")]);
    const refused = await repository.pinfold(["allow", "ok.mock.test", "*.github.io"]);
    expect([refused.status, refused.stderr]).toEqual([125, expect.stringContaining("public suffix")]);
    expect(await allow()).not.toContain("ok.mock.test");
  });
});

describe("traffic", () => {
  it("arrives whole in both directions, and is logged live with its bytes", async () => {
    const follower = repository.spawn(["net", "--follow", "--json"]);
    onTestFinished(() => void follower.kill());
    let followed = "";
    follower.stdout.on("data", (bytes) => (followed += bytes));
    const script = "curl -fsSo /tmp/payload web.mock.test/payload && curl -fsS -T /tmp/payload web.mock.test";
    expect(await repository.sh(script)).toBe(sha256(PAYLOAD));
    const large = (field: "sent" | "received") => () =>
      followed.split("\n").some((line) => line.endsWith("}") && JSON.parse(line)[field] > PAYLOAD.length);
    await expect.poll(large("received")).toBe(true);
    await expect.poll(large("sent")).toBe(true);
  });

  it("waits for a slow reader, and holds up nothing else", async () => {
    const pour = (socket: Socket) =>
      void socket.write(PAYLOAD.subarray(0, 1 << 20), () => socket.writable && pour(socket));
    await pin("endless.mock.test:9", pour);
    const reader = repository.spawn([
      "run",
      "--",
      "bash",
      "-c",
      "exec sleep 600 </dev/tcp/endless.mock.test/9",
    ]);
    onTestFinished(() => void reader.kill());
    await expect
      .poll(async () => (await logOf("endless.mock.test"))[0]?.received ?? 0)
      .toBeGreaterThan(1 << 20);
    expect(await repository.sh("curl -fsS web.mock.test/payload | wc -c")).toBe(`${PAYLOAD.length}\n`);
    const [entry] = await logOf("endless.mock.test");
    // The window, and what the VM's kernel buffers.
    expect(entry?.received).toBeLessThan(12 << 20);
  });

  it("can have 1,000 connections open at once", async () => {
    expect(await openAtOnce(repository, servers, 1000)).toBe(1000);
  });
});

describe("published ports", () => {
  const serve = (port: number, address: string) =>
    `require("http").createServer((_, reply) => reply.end("on ${port}")).listen(${port}, "${address}")`;
  const page = (url: string) => fetch(url).then((reply) => reply.text(), String);

  it("are the only ones on the host: 80 under another number, and one on ::1 alone on both loopbacks", async () => {
    const script = [serve(5274, "0.0.0.0"), serve(80, "0.0.0.0"), serve(5273, "::1")].join(";");
    const child = repository.spawn(["run", "-p", "80", "-p", "5273", "--", "node", "-e", script]);
    onTestFinished(() => void child.kill());
    await expect.poll(() => page("http://127.0.0.1:5273")).toBe("on 5273");
    expect(await page("http://[::1]:5273")).toBe("on 5273");
    expect(await page("http://127.0.0.1:8080")).toBe("on 80");
    expect(await page("http://127.0.0.1:5274")).toContain("fetch failed");
    expect(await repository.sh("curl -fsS localhost:5274")).toBe("on 5274");
    expect((await repository.json("status")).ports).toEqual([
      { guest: 80, host: 8080 },
      { guest: 5273, host: 5273 },
    ]);
  });
});

describe("a company network", () => {
  it("was proposed at the first start, from the user's settings and not the repository's", async () => {
    expect(firstStart).toContain("Allowed npm (for package.json)");
    const { rules } = await repository.json("allow");
    expect(rules).toContainEqual({
      preset: "npm",
      source: "admin",
      hosts: [{ host: "npm.corp.test", port: 443 }],
    });
  });

  it("serves npm install in the box", async () => {
    const install =
      "cd $(mktemp -d) && npm install --no-audit --no-fund --no-update-notifier --silent greeting";
    expect(await repository.sh(`${install} && cat node_modules/greeting/hello`)).toBe("hello from npm\n");
  });

  it("serves apt-get install in the box, once the preset that `run` names is allowed", async () => {
    expect((await run("curl -fsS apt.corp.test")).stderr).toContain("To allow it: pinfold allow debian\n");
    await allow("debian");
    // The mock has no Debian key to sign with.
    await repository.sh("apt-get update --allow-insecure-repositories -o Acquire::Languages=none");
    await repository.sh("apt-get install --yes --allow-unauthenticated greeting");
    expect(await repository.sh("cat /usr/share/greeting")).toBe("hello from apt\n");
  });

  it("serves Node's fetch in a container on a network of its own, which has the mirrors too", async () => {
    const fetching = "fetch('https://www.corp.test').then(async (reply) => console.log(await reply.text()))";
    const script = `node -e \\"${fetching}\\"; cat /etc/apt/sources.list.d/*; env`;
    const output = await repository.sh(`docker network create own
      docker run --rm --network own --env GIT_SSL_CAINFO=/mine ${BASE} sh -ec "${script}"`);
    expect(output.match(/^GIT_SSL_CAINFO=.*/gm)).toEqual(["GIT_SSL_CAINFO=/mine"]);
    expect(output).toContain("hello from the company");
    expect(output).toContain("http://apt.corp.test/debian trixie main");
    expect(output).not.toMatch(/proxy/i);
  });

  it("serves a build, and leaves nothing of itself in the image", async () => {
    await repository.sh("podman build --quiet --tag built build");
    const look = "podman unshare sh -ec 'cd $(podman image mount built); cat page; find run -type f'";
    expect(await inVm(repository, "engine", look)).toMatchObject({
      status: 0,
      stdout: "hello from the company\n",
    });
    expect(await repository.sh("docker image inspect built")).not.toContain("host-settings");
  });

  it("serves a pull through the mirror, once the host that it redirects to is allowed", async () => {
    const denied = await run("podman pull --retry 0 docker.io/library/greeting");
    expect(denied.status).not.toBe(0);
    expect(denied.stderr).toContain("To allow it: pinfold allow layers.corp.test\n");
    await allow("layers.corp.test");
    await repository.sh("podman pull docker.io/library/greeting");
  });

  it("keeps its password and its token out of the VM, the log and the rules", async () => {
    const files = await inVm(repository, "root", "cat /run/host-settings/* /run/pinfold/runtime/*.sed");
    const { networkFolder, supervisorLog } = yardPaths(repository);
    const kept = readdirSync(networkFolder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
    const stored = [supervisorLog, ...kept].map((path) => readFileSync(path, "utf8"));
    const everything = [files.stdout, await repository.sh("env"), await allow("--json"), ...stored].join();
    expect(everything).toContain("registry=https://npm.corp.test/");
    for (const secret of [PASSWORD, btoa(`me:${PASSWORD}`), TOKEN]) expect(everything).not.toContain(secret);
  });
});

describe("the fence", () => {
  it("denies everything while a rule's file is damaged", async () => {
    const damaged = join(yardPaths(repository).networkFolder, "rules", "damaged.json");
    writeFileSync(damaged, "{");
    expect((await repository.pinfold(["disallow", "unused.test"])).stderr).toContain(damaged);
    const denied = await run("curl -fsS web.mock.test");
    rmSync(damaged);
    await allow("unused.test");
    expect([denied.status, denied.stderr]).toEqual([6, expect.stringContaining(damaged)]);
  });

  // Last, because the yard has no network afterwards.
  it("gives root nothing for flushing the VM's firewall", async () => {
    let arrivals = 0;
    const port = await servers.listen(createServer((socket) => socket.end(`${++arrivals}\n`)));
    const datagrams = createSocket("udp4", () => arrivals++).bind(port, "127.0.0.1");
    onTestFinished(() => void datagrams.close());
    await allow(`canary.mock.test:${port}`, "--to", `127.0.0.1:${port}`);
    const probe = (protocol: string, name: string) =>
      `timeout 2 bash -c 'exec 3<>/dev/${protocol}/${name}/${port} && echo hello >&3 && head -1 <&3' || true`;
    const probes = ["tcp", "udp"].flatMap((protocol) =>
      ["127.0.0.1", "::1", "canary.mock.test"].map((name) => probe(protocol, name)),
    );
    // The control: of these, only TCP to the allowed name arrives.
    expect((await inVm(repository, "root", probes.join("\n"))).stdout).toBe("1\n");
    const flushed = await inVm(repository, "root", ["nft flush ruleset", ...probes, "echo ran"].join("\n"));
    expect([flushed.stdout, arrivals]).toEqual(["ran\n", 1]);
  });
});

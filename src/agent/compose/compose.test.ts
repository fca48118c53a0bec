import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { quote } from "../system/shell.ts";
import { bindsOutside } from "./bind-sources.ts";
import { parseCommandLine } from "./command-line.ts";
import { overrideFor, suffixOf } from "./override.ts";
import { claimPort } from "./port-claims.ts";
import type { Project, Service } from "./project.ts";

const SEEDED = { seed: 4, numRuns: 200 };

const projectOf = (web: Service, rest?: Partial<Project>): Project => ({
  name: "shop",
  services: { web },
  ...rest,
});

describe("Compose's command line", () => {
  test.each([
    [["-f", "a.yml", "--file", "b.yml"]],
    [["-fa.yml", "--file=b.yml"]],
    [["-f=a.yml", "-p", "up", "-f", "b.yml"]],
  ])("%j names two files", (options) => {
    const line = parseCommandLine([...options, "logs", "-f"]);
    expect(line).toMatchObject({ files: ["a.yml", "b.yml"], options: [], command: ["logs", "-f"] });
  });

  test("as a plugin, it keeps Docker's options and its own in order", () => {
    const options = ["--context", "x", "compose", "--dry-run", "--profile", "up"];
    const line = parseCommandLine([...options, "run", "-p", "80:80", "web"]);
    expect(line).toMatchObject({ options, command: ["run", "-p", "80:80", "web"] });
    expect(line.valuesOf("--profile")).toEqual(["up"]);
    expect(line.valuesOf("--project-name")).toEqual([]);
  });

  test("a shell reads back any quoted word", () => {
    const words = fc.sample(fc.string({ unit: fc.constantFrom(..."'\"$`\\ \n*a;") }), SEEDED);
    const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(quote).join(" ")}`]);
    expect(printed.toString().split("\0").slice(0, -1)).toEqual(words);
  });
});

describe("the override", () => {
  const separation = { suffix: "-fix", portFor: (published: number) => published + 20_000 };
  const read = (yaml: string) => JSON.parse(yaml.replaceAll("!override ", ""));

  test("leaves the main checkout's names and ports alone", () => {
    const project = projectOf({ container_name: "web", ports: [{ published: "80" }] });
    expect(read(overrideFor(project)).services).toEqual({ web: {} });
  });

  test("replaces a worktree's fixed ports, and leaves the others to the engine", () => {
    const ports = [{ published: "80", protocol: "tcp" }, { published: "7000-7005" }, { published: "0" }, {}];
    expect(overrideFor(projectOf({ ports }), separation)).toContain(
      '"ports": !override [{"published":"20080","protocol":"tcp"},{},{},{}]',
    );
  });

  test("gives a worktree its own of whatever has a fixed name, unless that is external", () => {
    const project = projectOf(
      { container_name: "front", networks: { default: null } },
      {
        volumes: { a: { name: "data" }, b: { name: "shop_b" }, c: { name: "certs", external: true } },
        networks: { default: { name: "lan" } },
      },
    );
    expect(read(overrideFor(project, separation))).toEqual({
      services: { web: { container_name: "front-fix", networks: { default: { aliases: ["front"] } } } },
      volumes: { a: { name: "data-fix" }, b: {}, c: {} },
      networks: { default: { name: "lan-fix" } },
    });
  });

  test("keeps a health check's arguments whole, and moves its start_interval to a label", () => {
    const healthcheck = { test: ["CMD", "sh", "-c", "a $$b"], start_interval: "1m0.5s", retries: 2 };
    expect(read(overrideFor(projectOf({ healthcheck }))).services.web).toEqual({
      healthcheck: { test: ["CMD-SHELL", "'sh' '-c' 'a $$b'"], retries: 2 },
      labels: { "pinfold.start-interval": "60500" },
    });
  });

  test("two worktrees never get one suffix, and every suffix fits a project's name", () => {
    const name = fc.string({ unit: fc.constantFrom(..."aA.-_ é"), minLength: 1, maxLength: 4 });
    const property = fc.property(name, name, (one, other) => {
      expect(suffixOf(one)).toMatch(/^-[a-z0-9_-]+$/);
      expect(suffixOf(one) === suffixOf(other)).toBe(one === other);
    });
    fc.assert(property, SEEDED);
  });
});

describe("bind sources", () => {
  const resolve = (path: string) => (path === "/src/shop/link" ? "/home/me" : path);
  const outside = (project: Project) =>
    bindsOutside(project, ["/src/shop"], resolve).map(({ source }) => source);
  const binds = (...sources: string[]) => sources.map((source) => ({ type: "bind", source }));

  test("the shares, the engine's socket and the clock's zone may be bound", () => {
    const volumes = binds("/src/shop", "/src/shop/web", "/var/run/docker.sock", "/etc/localtime");
    expect(outside(projectOf({ volumes }))).toEqual([]);
  });

  test("a neighbour, a parent and a link that leads out are named", () => {
    const volumes = binds("/src/shop2", "/src", "/src/shop/link", "/a$$b");
    expect(outside(projectOf({ volumes }))).toEqual(["/src/shop2", "/src", "/src/shop/link", "/a$b"]);
  });

  test("so are a secret's file and the folder behind a volume", () => {
    const project = projectOf(
      { volumes: [{ type: "volume", source: "data" }], secrets: [{ source: "key" }] },
      {
        volumes: { data: { driver_opts: { o: "bind", device: "/srv" } } },
        secrets: { key: { file: "/key" } },
      },
    );
    expect(outside(project)).toEqual(["/srv", "/key"]);
  });
});

test("each owner keeps a port that no other has", () => {
  const folder = mkdtempSync(join(tmpdir(), "claims-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // Enough for many of them to want the same port.
  const owners = Array.from({ length: 600 }, (_, index) => `fix:${index}`);
  const ports = owners.map((owner) => claimPort(folder, owner));
  expect(new Set(ports).size).toBe(owners.length);
  expect(owners.map((owner) => claimPort(folder, owner))).toEqual(ports);
});

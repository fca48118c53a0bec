import fc from "fast-check";
import { expect, test } from "vitest";
import type { Container } from "./containers.ts";
import { hostsFile } from "./hosts.ts";

const WORKTREES = "/shop-worktrees";

function service(
  project: string,
  name: string,
  folder: string,
  address: string,
  aliases: string[] = [],
): Container {
  const networks = [{ name: "default", address, aliases }];
  return {
    id: "",
    name: `${project}-${name}-1`,
    compose: { project, service: name, folder },
    ports: [],
    networks,
  };
}

const entries = (containers: Container[], worktree?: string) =>
  hostsFile(containers, WORKTREES, worktree).trim().split("\n").slice(2);

const both = [
  service("shop", "db", "/shop", "10.89.0.2", ["postgres"]),
  service("shop-fix", "db", `${WORKTREES}/fix/docker`, "10.89.1.2"),
];

test("a service's name leads to the checkout's own container", () => {
  expect(entries(both)).toEqual(["10.89.0.2 shop-db-1 db postgres"]);
  expect(entries(both, "fix")).toEqual(["10.89.1.2 shop-fix-db-1 db"]);
});

test("a worktree without a stack does not get another's", () => {
  expect(entries(both, "other")).toEqual([]);
});

test("a name that two projects of one checkout use is left out", () => {
  const projects = [service("a", "db", "/shop/a", "10.89.0.2"), service("b", "db", "/shop/b", "10.89.1.2")];
  expect(entries(projects)).toEqual(["10.89.0.2 a-db-1", "10.89.1.2 b-db-1"]);
});

test("no name adds a line or takes localhost", () => {
  const name = fc.oneof(fc.string({ unit: fc.constantFrom(..."a1.\n #\t") }), fc.constant("LocalHost"));
  const property = fc.property(name, fc.array(name), (first, aliases) => {
    const lines = entries([{ ...service("shop", first, "/shop", "10.89.0.2", aliases), name: "web" }]);
    expect(lines).toEqual([expect.stringMatching(/^10\.89\.0\.2 web( [a1.]+)*$/)]);
  });
  fc.assert(property, { seed: 4 });
});

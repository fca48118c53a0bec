import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseDuration } from "../../host/duration.ts";
import type { PackageSettings } from "../settings/package-settings.ts";
import { AllowanceStore, allowancesFor } from "./allowances.ts";
import { canonicalHost } from "./names.ts";
import { loadPolicy } from "./policy.ts";
import { refusePublicWildcard } from "./public-suffix.ts";
import { decide, type Rule } from "./rule.ts";
import { parseDestination, parseTarget } from "./target.ts";

describe("what a person writes", () => {
  it.each([
    ["Example.COM.", { host: "example.com" }],
    ["  example.com:8080\r\n", { host: "example.com", port: 8080 }],
    ["\uFEFFHTTPS://Example.com/a/b?c=d:1#e", { host: "example.com" }],
    ["https://example.com:443/", { host: "example.com", port: 443 }],
    ["postgres://me:p@ss@db.example.com:5432/app", { host: "db.example.com", port: 5432 }],
    ["https://good.example/@evil.example", { host: "good.example" }],
    ["example.com/path", { host: "example.com" }],
    ["*.Example.com:443", { host: "*.example.com", port: 443 }],
    ["bücher.example", { host: "xn--bcher-kva.example" }],
    ["10.1.2.3:5432", { host: "10.1.2.3", port: 5432 }],
    ["NPM", { preset: "npm" }],
  ])("reads %j", (text, target) => {
    expect(parseTarget(text)).toEqual(target);
  });

  it.each([
    ["", /not a host name/],
    ["*", /not a wildcard/],
    ["*example.com", /not a wildcard/],
    ["a.*.example.com", /not a wildcard/],
    ["*.1.2.3.4", /not a wildcard/],
    ["example..com", /not a host name/],
    ["example.com,example.org", /not a host name/],
    ["https://good.example\\@evil.example", /not a host name/],
    ["127.1", /not a host name/],
    ["0x7f000001", /not a host name/],
    ["example.com:0", /port/],
    ["example.com:65536", /port/],
    ["example.com:", /port/],
    ["ssh://example.com", /needs its port/],
    ["10.0.0.0/8", /not a range/],
    ["[::1]:80", /IPv6/],
    ["fe80::1", /IPv6/],
  ])("refuses %j", (text, message) => {
    expect(() => parseTarget(text)).toThrow(message);
  });

  it("does not repeat the password of a URL that it refuses", () => {
    for (const text of ["ssh://me:hunter2@example.com", "https://me:hunter2@exa mple.com"]) {
      expect(() => parseTarget(text)).toThrow(/^(?!.*hunter2)/);
    }
  });

  it.each(["com", "co.uk", "github.io", "s3.amazonaws.com", "compute.amazonaws.com", "internal"])(
    "refuses a wildcard on the public suffix %s",
    (suffix) => expect(() => refusePublicWildcard({ host: `*.${suffix}` })).toThrow(/public suffix/),
  );

  it.each(["example.com", "example.co.uk", "me.github.io", "corp.internal"])(
    "takes a wildcard on %s",
    (name) => {
      expect(() => refusePublicWildcard({ host: `*.${name}` })).not.toThrow();
    },
  );

  it("reads a destination, and needs its port", () => {
    expect(parseDestination("[::1]:5432")).toEqual({ host: "::1", port: 5432 });
    expect(parseDestination("http://Localhost:3000/")).toEqual({ host: "localhost", port: 3000 });
    expect(() => parseDestination("127.0.0.1")).toThrow(/a port/);
  });

  it("reads a length of time, and needs its unit", () => {
    expect(["90s", "1H30m", "2 days"].map(parseDuration)).toEqual([90_000, 5_400_000, 172_800_000]);
    for (const text of ["10", "0s", "-1h", "1ms", "1 month", "9999d"]) {
      expect(() => parseDuration(text)).toThrow(/not a length of time/);
    }
  });
});

describe("deciding", () => {
  const allows = (rules: Rule[], host: string, port = 443, now = 0) => !!decide(rules, { host, port }, now);

  it("matches a wildcard on whole labels below its base", () => {
    const rules = [{ host: "*.example.com", port: 443 }];
    const names = [
      "a.example.com",
      "a.b.example.com",
      "example.com",
      "badexample.com",
      "a.example.com.evil.test",
    ];
    expect(names.filter((name) => allows(rules, name))).toEqual(["a.example.com", "a.b.example.com"]);
  });

  it("takes the port and the expiry as part of the rule", () => {
    const rules = [{ host: "example.com", port: 443, expires: 1000 }];
    expect(allows(rules, "example.com", 443, 999)).toBe(true);
    expect(allows(rules, "example.com", 443, 1000)).toBe(false);
    expect(allows(rules, "example.com", 22)).toBe(false);
  });

  it("prefers a pinned rule to a plain one", () => {
    const pinned = { host: "example.com", port: 443, to: { host: "127.0.0.1", port: 1 } };
    expect(decide([{ host: "example.com", port: 443 }, pinned], pinned, 0)).toBe(pinned);
  });

  it("has one spelling of a host, which a URL parser reads the same way", () => {
    const text = fc.string({ unit: fc.constantFrom(..."aZK\u212a0179x.-_ %\0@:"), maxLength: 12 });
    fc.assert(
      fc.property(text, (written) => {
        const host = canonicalHost(written);
        if (host === undefined) return;
        expect(canonicalHost(host)).toBe(host);
        expect(new URL(`http://${host}`).hostname).toBe(host);
      }),
      { seed: 4, numRuns: 5000 },
    );
  });
});

describe("the stored policy", () => {
  const settings: PackageSettings = {
    npm: () => ({
      registry: new URL("https://me:secret@npm.corp.example:8443/all/"),
      scopes: new Map([["@local", new URL("http://localhost:4873")]]),
      proxyFor: () => undefined,
      certificates: "",
    }),
    defaultRegistry: () => Promise.reject(new Error("not needed")),
    debian: async () => undefined,
  };

  function newStore() {
    const folder = mkdtempSync(join(tmpdir(), "pinfold-rules-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const store = new AllowanceStore(folder);
    for (const allowance of allowancesFor({ host: "example.com" })) store.add(allowance);
    return { store, rules: join(folder, "rules") };
  }

  it("allows nothing when there is none", async () => {
    const policy = await loadPolicy(new AllowanceStore("/nonexistent"), { allow: [] }, settings);
    expect(policy).toEqual({ rules: [], problems: [] });
  });

  it.each(["{", '{"format":2}', '{"format":1,"host":"*","port":443}', "null"])(
    "allows nothing, the config's rules included, when a file holds %s",
    async (damage) => {
      const { store, rules } = newStore();
      const file = join(rules, readdirSync(rules)[0] ?? "");
      writeFileSync(file, damage);
      const policy = await loadPolicy(store, { allow: ["github"] }, settings);
      expect(policy).toEqual({ rules: [], problems: [expect.stringContaining(file)] });
    },
  );

  it("removes one port of a host, or all", () => {
    const { store } = newStore();
    store.remove({ host: "example.com", port: 80 });
    expect(store.list()).toEqual([{ host: "example.com", port: 443 }]);
    store.remove({ host: "example.com" });
    expect(store.list()).toEqual([]);
  });

  it("takes the user's npm registries for the preset, and goes on without a preset that fails", async () => {
    const config = { allow: ["npm", "debian"] };
    const { rules, problems } = await loadPolicy(new AllowanceStore("/nonexistent"), config, settings);
    expect(rules).toEqual([
      { host: "npm.corp.example", port: 8443, web: true, private: true },
      { host: "host.pinfold.internal", port: 4873, web: true, to: { host: "localhost", port: 4873 } },
    ]);
    expect(problems).toEqual([expect.stringContaining("Debian mirror")]);
  });
});

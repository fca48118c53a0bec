import { afterAll, expect, test } from "vitest";
import { succeeded, TestHost } from "../support/host.ts";
import { Servers } from "../support/network/servers.ts";
import { serveHosts } from "../support/network/services.ts";

const host = new TestHost();
const repository = host.repository();
const servers = new Servers();

afterAll(async () => {
  servers.close();
  await host.dispose();
});

/** Asks each host for ever with the placeholder that it started with, whoever signed the certificate. */
const ASKER = `while :; do
    curl -sk -H "X-Api-Key: $KEPT" https://kept.test; curl -sk -H "X-Api-Key: $REMOVED" https://removed.test
  done`;

test("a program that was suspended goes on using its secret, but not one that was removed meanwhile", async () => {
  const keys = { kept: [], removed: [] };
  const noting = (name: string) => (request, response) => {
    keys[name].push(request.headers["x-api-key"]);
    response.end();
  };
  await serveHosts(repository, servers, { "kept.test": noting("kept"), "removed.test": noting("removed") });
  for (const name of Object.keys(keys)) {
    const set = ["secret", "set", name, "--host", `${name}.test`];
    succeeded(await repository.pinfold(set, { input: `made-up-${name}-value` }));
    succeeded(await repository.pinfold(["mode", "--yes", `${name}=on`]));
  }
  await repository.sh(`setsid sh -c '${ASKER}' </dev/null >/dev/null 2>&1 &`);
  await expect.poll(() => keys.removed).toContain("made-up-removed-value");

  expect((await repository.json("down")).suspended).toBe(true);
  succeeded(await repository.pinfold(["secret", "rm", "--yes", "removed"]));
  Object.assign(keys, { kept: [], removed: [] });
  await repository.sh("true");
  await expect.poll(() => keys.kept.length).toBeGreaterThan(1);
  expect(new Set(keys.kept)).toEqual(new Set(["made-up-kept-value"]));
  expect([...new Set(keys.removed)]).toEqual([expect.stringMatching(/^pinfold-/)]);
});

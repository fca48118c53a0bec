import { afterAll, expect, onTestFinished, test } from "vitest";
import { exampleRepository } from "../support/example.ts";
import { succeeded, TestHost } from "../support/host.ts";
import { BROWSER_IMAGES } from "../support/image-recipes.ts";
import { imageStore } from "../support/images.ts";

const LONG = 90 * 60_000;

const host = new TestHost();
afterAll(() => host.dispose(), LONG);

test("the example's Playwright suite passes in a box made from an image", { timeout: LONG }, async () => {
  const { repository, stopRegistries } = await exampleRepository(host, {
    config: '[box]\nimage = "tests/browser"\n',
    store: imageStore(BROWSER_IMAGES),
  });
  onTestFinished(stopRegistries);
  succeeded(await repository.pinfold(["up"]));
  await repository.sh("npm ci --no-audit --no-fund");

  const addresses = "WEB_URL=http://web:5173 API_URL=http://localhost:3000";
  const { stats } = JSON.parse(
    await repository.sh(`${addresses} node_modules/.bin/playwright test --reporter=json`),
  );
  console.log(`Inside the yard: ${JSON.stringify(stats)}`);
  expect(stats).toMatchObject({ expected: 30, unexpected: 0, skipped: 0, flaky: 0 });
});

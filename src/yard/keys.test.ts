import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { KeyStore } from "../keys/store.ts";
import { keyStore, keysToResume } from "./keys.ts";

test("a locked key refuses a resume, and says how to give the passphrase or to start afresh", async () => {
  const home = mkdtempSync(join(tmpdir(), "pinfold-keys-"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  vi.stubEnv("PINFOLD_HOME", home).stubEnv("PINFOLD_PASSPHRASE_FILE", "");
  const passphrase = "a made-up passphrase";
  await new KeyStore(join(home, "keys.json")).protect({ kind: "passphrase", passphrase });

  await expect(keysToResume()).rejects.toMatchObject({
    message: expect.stringMatching(/^A suspended yard needs .* is locked\.$/),
    fix: expect.stringMatching(/in a terminal.*PINFOLD_PASSPHRASE_FILE.*pinfold down --shutdown$/s),
  });
  keyStore().unlock(passphrase);
  await expect(keysToResume()).resolves.toBeDefined();
});

import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const chromium = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

export default defineConfig({
  testDir: "e2e",
  // The hot reload tests edit files that every open page follows.
  workers: 1,
  // Long enough for a stack, and a browser, on an emulated processor.
  timeout: 600_000,
  expect: { timeout: 120_000 },
  use: {
    baseURL: process.env.WEB_URL ?? "http://localhost:5173",
    viewport: { width: 640, height: 600 },
    launchOptions: { executablePath: chromium, args: ["--disable-gpu"] },
  },
});

import { readFile, writeFile } from "node:fs/promises";
import { expect } from "@playwright/test";
import { test as base } from "./fixtures.js";

const source = (name) => new URL(`../web/${name}`, import.meta.url);

const test = base.extend({
  /** Opens the page with a half-typed task, and gives a function that edits a source until the test ends. */
  edit: async ({ view, page }, use) => {
    const connected = page.waitForEvent("console", (message) => message.text() === "[vite] connected.");
    await view.open();
    await connected;
    await view.newTask.fill("Half typed");
    const originals = new Map();
    await use(async (name, from, to) => {
      const text = await readFile(source(name), "utf8");
      if (!originals.has(name)) originals.set(name, text);
      await writeFile(source(name), text.replace(from, to));
    });
    for (const [name, text] of originals) {
      if ((await readFile(source(name), "utf8")) !== text) await writeFile(source(name), text);
    }
  },
});

test("a saved style sheet is applied without a reload", async ({ edit, view, page }) => {
  await edit("style.css", "rgb(0, 90, 60)", "rgb(1, 2, 3)");
  await expect(page.getByRole("heading", { name: "Tasks" })).toHaveCSS("color", "rgb(1, 2, 3)");
  await expect(view.newTask).toHaveValue("Half typed");
});

test("a saved module is swapped in without a reload", async ({ edit, view, page }) => {
  await edit("motto.js", "One thing at a time", "Everything at once");
  await expect(page.getByText("Everything at once")).toBeVisible();
  await expect(view.newTask).toHaveValue("Half typed");
});

test("a saved page is reloaded", async ({ edit, page }) => {
  await edit("index.html", "<h1>Tasks</h1>", "<h1>Chores</h1>");
  await expect(page.getByRole("heading", { name: "Chores" })).toBeVisible();
  // Waited for here, so that the reload does not fall into the next test.
  await edit("index.html", "<h1>Chores</h1>", "<h1>Tasks</h1>");
  await expect(page.getByRole("heading", { name: "Tasks" })).toBeVisible();
});

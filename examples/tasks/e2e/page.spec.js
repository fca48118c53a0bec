import { expect } from "@playwright/test";
import { test, View } from "./fixtures.js";

test("an empty list says so, and has nothing to clear", async ({ view, page }) => {
  await view.open();
  await expect(view.summary).toHaveText("Nothing to do");
  await expect(page.getByRole("button", { name: "Clear done" })).toBeDisabled();
});

test("a typed task is shown and stored, and the field is emptied", async ({ view, list }) => {
  await view.open();
  await view.add("Käse 🧀 牛乳");
  await view.shows(["Käse 🧀 牛乳"]);
  await expect(view.newTask).toBeEmpty();
  expect(await list.titles()).toEqual(["Käse 🧀 牛乳"]);
});

test("a blank task gets a message, which the next task clears", async ({ view }) => {
  await view.open();
  await view.add("  ");
  await expect(view.problem).toHaveText("A task needs a title");
  await view.add("Milk");
  await expect(view.problem).toBeEmpty();
});

test("a duplicate is refused, and stays in the field", async ({ view, list }) => {
  await list.add("Milk");
  await view.open();
  await view.add("Milk");
  await expect(view.problem).toHaveText("That task is already on the list");
  await expect(view.newTask).toHaveValue("Milk");
});

test("markup in a title stays text", async ({ view }) => {
  await view.open();
  await view.add("<b>Milk</b>");
  await expect(view.activity).toHaveText(["Added <b>Milk</b>"]);
});

test("a ticked task is counted, and is still ticked after a reload", async ({ view, list, page }) => {
  await list.add("Milk", "Eggs");
  await view.open();
  await view.task("Milk").getByLabel("Done").click();
  await expect(view.summary).toHaveText("1 of 2 done");
  await page.reload();
  await expect(view.task("Milk").getByLabel("Done")).toBeChecked();
});

test("a renamed task keeps its place", async ({ view, list }) => {
  await list.add("Milk", "Eggs");
  await view.open();
  await view.rename("Milk", "Oat milk");
  await view.shows(["Oat milk", "Eggs"]);
});

test("a rename onto another task is put back", async ({ view, list }) => {
  await list.add("Milk", "Eggs");
  await view.open();
  await view.rename("Milk", "Eggs");
  await expect(view.problem).toHaveText("That task is already on the list");
  await expect(view.task("Milk").getByLabel("Title")).toHaveValue("Milk");
});

test("a deleted task leaves the list and enters the activity", async ({ view, list }) => {
  await list.add("Milk", "Eggs");
  await view.open();
  await view.task("Milk").getByRole("button", { name: "Delete" }).click();
  await view.shows(["Eggs"]);
  await expect(view.activity).toHaveText(["Deleted Milk", "Imported 2"]);
});

test("clearing removes only what is done", async ({ view, list, page }) => {
  const [milk] = await list.add("Milk", "Eggs");
  await list.finish(milk);
  await view.open();
  await page.getByRole("button", { name: "Clear done" }).click();
  await view.shows(["Eggs"]);
});

test("the filter follows the address and the back button", async ({ view, list, page }) => {
  const [milk] = await list.add("Milk", "Eggs");
  await list.finish(milk);
  await view.open("#done");
  await view.shows(["Milk"]);
  await page.getByRole("link", { name: "Open" }).click();
  await view.shows(["Eggs"]);
  await page.goBack();
  await view.shows(["Milk"]);
});

test("a search ignores case", async ({ view, list, page }) => {
  await list.add("Milk", "Eggs", "Oat milk");
  await view.open();
  await page.getByLabel("Search").fill("MILK");
  await view.shows(["Milk", "Oat milk"]);
});

test("a task added in one tab appears in another", async ({ view, list, context }) => {
  const other = new View(await context.newPage(), list);
  await other.open();
  await view.open();
  await view.add("Milk");
  await other.shows(["Milk"]);
});

import { randomUUID } from "node:crypto";
import { test as base, expect } from "@playwright/test";

export const API_URL = process.env.API_URL ?? "http://localhost:3000";

/** One list, through the API's own port. */
class List {
  name = randomUUID();

  constructor(request) {
    this.request = request;
  }

  send(method, path, data) {
    return this.request.fetch(`${API_URL}/api/lists/${this.name}/${path}`, { method, data });
  }

  async ask(method, path, data) {
    const response = await this.send(method, path, data);
    await expect(response).toBeOK();
    return response.json();
  }

  add(...titles) {
    return this.ask("POST", "import", { titles });
  }

  finish(task) {
    return this.ask("PATCH", `tasks/${task.id}`, { done: true });
  }

  async titles() {
    return (await this.ask("GET", "tasks")).map((task) => task.title);
  }
}

/** One list, through the page. */
export class View {
  constructor(page, list) {
    this.page = page;
    this.list = list;
    this.newTask = page.getByLabel("New task");
    this.problem = page.getByRole("alert");
    this.summary = page.getByRole("status");
    this.tasks = page.getByRole("list", { name: "Tasks" }).getByRole("listitem");
    this.activity = page.getByRole("list", { name: "Activity" }).getByRole("listitem");
  }

  async open(hash = "") {
    await this.page.goto(`/?list=${this.list.name}${hash}`);
    await expect(this.summary).not.toBeEmpty();
  }

  async add(title) {
    await this.newTask.fill(title);
    await this.newTask.press("Enter");
  }

  task(name) {
    return this.page.getByRole("listitem", { name, exact: true });
  }

  async rename(from, to) {
    const title = this.task(from).getByLabel("Title");
    await title.fill(to);
    await title.blur();
  }

  async shows(titles) {
    await expect
      .poll(() => this.tasks.evaluateAll((rows) => rows.map((row) => row.ariaLabel)))
      .toEqual(titles);
  }
}

/** Every test gets lists of its own, so the suite can run again and again on one database. */
export const test = base.extend({
  list: ({ request }, use) => use(new List(request)),
  otherList: ({ request }, use) => use(new List(request)),
  view: ({ page, list }, use) => use(new View(page, list)),
});

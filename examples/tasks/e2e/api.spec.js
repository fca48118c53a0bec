import { expect } from "@playwright/test";
import { API_URL, test } from "./fixtures.js";

test("the API reaches PostgreSQL and Redis", async ({ request }) => {
  const response = await request.get(`${API_URL}/api/health`);
  expect(await response.json()).toEqual({ db: "up", cache: "up" });
});

test("the web server passes API requests on", async ({ request, list }) => {
  const tasks = await list.add("Milk");
  const response = await request.get(`/api/lists/${list.name}/tasks`);
  expect(await response.json()).toEqual(tasks);
});

test("a new task is trimmed and starts open", async ({ list }) => {
  const response = await list.send("POST", "tasks", { title: "  Milk " });
  expect(response.status()).toBe(201);
  expect(await response.json()).toMatchObject({ title: "Milk", done: false });
});

test("a title may have 80 characters and no more", async ({ list }) => {
  expect((await list.send("POST", "tasks", { title: "a".repeat(80) })).status()).toBe(201);
  expect((await list.send("POST", "tasks", { title: "a".repeat(81) })).status()).toBe(400);
});

test("a body that is not JSON is refused", async ({ list }) => {
  const response = await list.send("POST", "tasks", Buffer.from("{title"));
  expect(await response.json()).toEqual({ error: "The request is not JSON" });
});

test("a body of two megabytes is refused", async ({ list }) => {
  expect((await list.send("POST", "tasks", { title: "a".repeat(2 << 20) })).status()).toBe(413);
});

test("one list can neither see nor delete another's task", async ({ list, otherList }) => {
  const [task] = await list.add("Milk");
  expect(await otherList.titles()).toEqual([]);
  expect((await otherList.send("DELETE", `tasks/${task.id}`)).status()).toBe(404);
  expect(await list.titles()).toEqual(["Milk"]);
});

test("of ten requests at once for one title, one wins", async ({ list }) => {
  const requests = Array.from({ length: 10 }, () => list.send("POST", "tasks", { title: "Milk" }));
  const statuses = (await Promise.all(requests)).map((response) => response.status());
  expect(statuses.sort()).toEqual([201, ...Array(9).fill(409)]);
});

test("an import with a duplicate adds nothing", async ({ list }) => {
  await list.add("Milk");
  expect((await list.send("POST", "import", { titles: ["Eggs", "Milk"] })).status()).toBe(409);
  expect(await list.titles()).toEqual(["Milk"]);
});

test("a thousand imported tasks come back in order", async ({ list }) => {
  const titles = Array.from({ length: 1000 }, (_, index) => `Task ${index}`);
  await list.add(...titles);
  expect(await list.titles()).toEqual(titles);
});

test("a search takes SQL's special characters as text", async ({ list }) => {
  await list.add("100% rye", "Milk", "Bob's");
  expect(await list.ask("GET", "tasks?search=%25")).toMatchObject([{ title: "100% rye" }]);
  expect(await list.ask("GET", "tasks?search='")).toMatchObject([{ title: "Bob's" }]);
});

test("counts come from Redis the second time", async ({ list }) => {
  await list.add("Milk", "Eggs");
  expect(await list.ask("GET", "counts")).toEqual({ total: 2, done: 0, cached: false });
  expect(await list.ask("GET", "counts")).toEqual({ total: 2, done: 0, cached: true });
});

test("a change drops the cached counts", async ({ list }) => {
  const [task] = await list.add("Milk");
  await list.ask("GET", "counts");
  await list.finish(task);
  expect(await list.ask("GET", "counts")).toEqual({ total: 1, done: 1, cached: false });
});

test("the activity keeps the last five changes", async ({ list }) => {
  for (const title of "abcdef") await list.ask("POST", "tasks", { title });
  expect(await list.ask("GET", "activity")).toEqual([..."fedcb"].map((title) => `Added ${title}`));
});

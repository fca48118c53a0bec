import * as activity from "./activity.js";
import { HttpError, readJson } from "./http.js";
import * as tasks from "./tasks.js";

const MAX_TITLE_LENGTH = 80;

function parseTitle(value) {
  const title = typeof value === "string" ? value.trim() : "";
  if (!title) throw new HttpError(400, "A task needs a title");
  if (title.length > MAX_TITLE_LENGTH) {
    throw new HttpError(400, `A title has at most ${MAX_TITLE_LENGTH} characters`);
  }
  return title;
}

/** What can be asked of one list, under /api/lists/LIST/. */
export const routes = {
  "GET tasks": ({ list, query }) => tasks.find(list, query.get("search") ?? ""),

  "GET activity": ({ list }) => activity.recent(list),

  "GET counts": ({ list }) => activity.cachedCounts(list, () => tasks.count(list)),

  async "POST tasks"({ list, request }) {
    const { title } = await readJson(request);
    const [task] = await tasks.add(list, [parseTitle(title)]);
    await activity.record(list, `Added ${task.title}`);
    return task;
  },

  async "POST import"({ list, request }) {
    const { titles } = await readJson(request);
    if (!Array.isArray(titles) || titles.length === 0) throw new HttpError(400, "An import needs titles");
    const added = await tasks.add(list, titles.map(parseTitle));
    await activity.record(list, `Imported ${added.length}`);
    return added;
  },

  async "PATCH tasks/ID"({ list, id, request }) {
    const { title, done } = await readJson(request);
    const fields = typeof done === "boolean" ? { done } : { title: parseTitle(title) };
    const task = await tasks.change(list, id, fields);
    await activity.record(list, `Changed ${task.title}`);
    return task;
  },

  async "DELETE tasks/ID"({ list, id }) {
    const task = await tasks.remove(list, id);
    await activity.record(list, `Deleted ${task.title}`);
    return task;
  },

  async "DELETE done"({ list }) {
    const removed = await tasks.removeDone(list);
    await activity.record(list, `Cleared ${removed}`);
    return { removed };
  },
};

import { motto } from "./motto.js";

const FILTERS = { "#open": (task) => !task.done, "#done": (task) => task.done };

const list = new URLSearchParams(location.search).get("list") ?? "home";
const base = `/api/lists/${encodeURIComponent(list)}`;
const element = (id) => document.getElementById(id);

async function ask(method, path, body) {
  const response = await fetch(`${base}/${path}`, { method, body: body && JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Asks for a change, and says whether it was made. The page is redrawn when the server announces it. */
async function change(method, path, body) {
  try {
    await ask(method, path, body);
    element("problem").textContent = "";
    return true;
  } catch (error) {
    element("problem").textContent = error.message;
    return false;
  }
}

function taskRow(task) {
  const row = element("task").content.firstElementChild.cloneNode(true);
  const [done, title, remove] = row.children;
  row.ariaLabel = task.title;
  done.checked = task.done;
  done.onchange = () => change("PATCH", `tasks/${task.id}`, { done: done.checked });
  title.value = task.title;
  title.onchange = async () => {
    if (!(await change("PATCH", `tasks/${task.id}`, { title: title.value }))) title.value = task.title;
  };
  remove.onclick = () => change("DELETE", `tasks/${task.id}`);
  return row;
}

const activityRow = (textContent) => Object.assign(document.createElement("li"), { textContent });

let latestDraw = 0;

async function draw() {
  const thisDraw = ++latestDraw;
  const search = new URLSearchParams({ search: element("search").value });
  const [tasks, activity] = await Promise.all([ask("GET", `tasks?${search}`), ask("GET", "activity")]);
  if (thisDraw !== latestDraw) return;
  const shown = tasks.filter(FILTERS[location.hash] ?? (() => true));
  const done = tasks.filter(FILTERS["#done"]).length;
  element("tasks").replaceChildren(...shown.map(taskRow));
  element("activity").replaceChildren(...activity.map(activityRow));
  element("summary").textContent = tasks.length > 0 ? `${done} of ${tasks.length} done` : "Nothing to do";
  element("clear").disabled = done === 0;
}

element("add").onsubmit = async (event) => {
  event.preventDefault();
  const form = event.target;
  if (await change("POST", "tasks", { title: form.task.value })) form.reset();
};
element("clear").onclick = () => change("DELETE", "done");
element("search").oninput = draw;
window.onhashchange = draw;
new EventSource(`${base}/changes`).onmessage = draw;

element("motto").textContent = motto;
import.meta.hot?.accept("./motto.js", (updated) => {
  element("motto").textContent = updated.motto;
});

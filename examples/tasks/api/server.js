import { createServer } from "node:http";
import * as activity from "./activity.js";
import { HttpError, sendJson } from "./http.js";
import { routes } from "./routes.js";
import * as tasks from "./tasks.js";

const PORT = 3000;
const LIST_PATH = /^\/api\/lists\/(?<list>[\w-]+)\/(?<resource>\w+)(?:\/(?<id>\d{1,9}))?$/;

function streamChanges(list, response) {
  const notify = () => response.write("data: changed\n\n");
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.on("close", activity.follow(list, notify));
  notify();
}

async function handle(request, response) {
  const { pathname, searchParams: query } = new URL(request.url, "http://api");
  if (pathname === "/api/health") {
    await Promise.all([tasks.ping(), activity.ping()]);
    return sendJson(response, 200, { db: "up", cache: "up" });
  }
  const { list, resource, id } = LIST_PATH.exec(pathname)?.groups ?? {};
  if (resource === "changes") return streamChanges(list, response);
  const route = routes[`${request.method} ${resource}${id ? "/ID" : ""}`];
  if (!route) throw new HttpError(404, "There is no such route");
  sendJson(response, request.method === "POST" ? 201 : 200, await route({ list, id, query, request }));
}

await tasks.migrate();
createServer((request, response) => {
  handle(request, response).catch((error) => {
    if (error instanceof HttpError) return sendJson(response, error.status, { error: error.message });
    console.error(error);
    sendJson(response, 500, { error: "The server failed" });
  });
}).listen(PORT);
process.on("SIGTERM", () => process.exit());

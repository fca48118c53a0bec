// Stands in for Testcontainers' reaper, Ryuk, whose image no Debian package has. It speaks the same
// protocol: a client sends a line of filters and gets ACK, and once it has gone, what matches is removed.
const { request } = require("node:http");
const { createServer } = require("node:net");
const { hostname } = require("node:os");
const { createInterface } = require("node:readline");
const { text } = require("node:stream/consumers");

function ask(method, path) {
  return new Promise((resolve, reject) => {
    const options = { socketPath: "/var/run/docker.sock", method, path };
    request(options, (response) => resolve(text(response)))
      .on("error", reject)
      .end();
  });
}

async function reap(labels) {
  const filters = encodeURIComponent(JSON.stringify({ label: labels }));
  for (const { Id } of JSON.parse(await ask("GET", `/containers/json?all=1&filters=${filters}`))) {
    // Its own container has the same labels.
    if (Id.startsWith(hostname())) continue;
    await ask("DELETE", `/containers/${Id}?force=1&v=1`);
  }
}

function serve(client) {
  const labels = [];
  // A client that ends without reading the ACK resets the connection.
  const lines = createInterface(client).on("error", () => {});
  lines.on("line", (line) => {
    labels.push(...new URLSearchParams(line).getAll("label"));
    client.write("ACK\n");
  });
  client.on("error", () => {});
  client.on("close", () => labels.length > 0 && reap(labels).then(() => process.exit()));
}

// Like Ryuk, it does not start unless the engine answers.
ask("GET", "/_ping").then(() => createServer(serve).listen(8080, () => console.log("Started")));

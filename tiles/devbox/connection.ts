import type { Connection, ParsedKey, ServerChannel, Session } from "ssh2";
import { isOwner } from "../../src/ssh/protocol.ts";
import { finishWith } from "./channel.ts";
import { Exec } from "./exec.ts";
import { Dialer, relay } from "./forward.ts";
import { MANAGER } from "./layout.ts";
import { manage } from "./manage.ts";

/** Serves one SSH client. What has no listener here is refused: agent, X11 and remote forwarding. */
export function serve(client: Connection, keys: ParsedKey[]): void {
  let login = "";
  client.on("error", (error) => console.error(`a client: ${error.message}`));
  client.on("authentication", (attempt) => {
    if (!isOwner(attempt, keys)) return attempt.reject(["publickey"]);
    login = attempt.username;
    attempt.accept();
  });
  client.on("ready", () => (login === MANAGER ? serveManager(client) : serveContainer(client, login)));
}

function serveManager(client: Connection): void {
  const run = (channel: ServerChannel, command?: string) => finishWith(channel, manage(channel, command));
  client.on("session", (accept) => {
    accept()
      .on("shell", (open) => run(open()))
      .on("exec", (open, _reject, { command }) => run(open(), command));
  });
}

function serveContainer(client: Connection, container: string): void {
  const dialer = new Dialer(container);
  const open = new Set<Exec>();
  client.on("session", (accept) => {
    const exec = new Exec(container);
    open.add(exec);
    serveSession(accept(), exec).on("close", () => open.delete(exec) && exec.hangUp());
  });
  client.on("tcpip", async (accept, reject, { destIP, destPort }) => {
    const socket = await dialer.dial(destIP, destPort);
    if (socket) await relay(accept(), socket);
    else reject();
  });
  client.on("close", () => {
    dialer.close();
    for (const exec of open) exec.hangUp();
  });
}

/** `accept` and `reject` are missing where the client wants no reply. */
function serveSession(session: Session, exec: Exec): Session {
  const run = (channel: ServerChannel, work: Promise<number>) =>
    finishWith(channel, work, exec.terminal ? "\r\n" : "\n");
  const shell = (channel: ServerChannel, command?: string) => run(channel, exec.shell(channel, command));
  return session
    .on("pty", (accept, _reject, request) => {
      exec.terminal = request;
      if ("term" in request) exec.env.push(`TERM=${request.term}`);
      accept?.();
    })
    .on("env", (accept, _reject, { key, val }) => {
      exec.env.push(`${key}=${val}`);
      accept?.();
    })
    .on("window-change", (accept, _reject, size) => {
      exec.resize(size);
      accept?.();
    })
    .on("shell", (accept) => shell(accept()))
    .on("exec", (accept, _reject, { command }) => shell(accept(), command))
    .on("subsystem", (accept, reject, { name }) => {
      if (name !== "sftp") return reject?.();
      const channel = accept();
      run(channel, exec.sftp(channel));
    });
}

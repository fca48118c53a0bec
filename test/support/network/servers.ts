import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, connect, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";

/** Mock servers on the loopback, closed together. */
export class Servers {
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();

  /** Gives the port. */
  async listen(server: Server): Promise<number> {
    this.servers.push(server);
    server.on("connection", (socket) => {
      this.sockets.add(socket.on("error", () => {}).on("close", () => this.sockets.delete(socket)));
    });
    await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
    return (server.address() as AddressInfo).port;
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const socket of this.sockets) socket.destroy();
  }
}

/** Makes a CA, and with it a certificate for `*.corp.test`. Gives the CA's file, and a server. */
export function companyTls(folder: string, listener: RequestListener) {
  const issue = (name: string, ...more: string[]) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-out", `${name}.pem`, "-subj", `/CN=${name}`, ...more];
    execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
  };
  issue("ca");
  const extensions = ["subjectAltName=DNS:*.corp.test", "basicConstraints=CA:FALSE"];
  issue("site", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions.flatMap((line) => ["-addext", line]));
  const [key, cert] = ["site.key", "site.pem"].map((name) => readFileSync(join(folder, name)));
  return { caFile: join(folder, "ca.pem"), server: createHttpsServer({ key, cert }, listener) };
}

/** A proxy that wants a password, tunnels only to port 443, and takes every name to be the company's site. */
export function companyProxy(credentials: string, plain: RequestListener, tlsPort: number) {
  const wanted = `Basic ${btoa(credentials)}`;
  const server = createHttpServer((request, response) => {
    if (request.headers["proxy-authorization"] === wanted && request.url?.startsWith("http://")) {
      plain(request, response);
    } else {
      response.writeHead(407).end();
    }
  });
  return server.on("connect", (request, client: Socket) => {
    if (request.headers["proxy-authorization"] !== wanted || !request.url?.endsWith(":443")) {
      return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    }
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(client, connect(tlsPort, "127.0.0.1"), client, () => {});
  });
}

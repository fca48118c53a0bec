import { once } from "node:events";
import { request } from "node:http";
import { isIP, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { connect as connectTls, rootCertificates } from "node:tls";
import type { HeadRewrite } from "../inspect/http-head.ts";
import { Refusal } from "../refusal.ts";
import { type Endpoint, endpointOf, formatEndpoint } from "../rules/rule.ts";
import { addedCertificates } from "../settings/certificates.ts";
import { DIAL_TIMEOUT_MS, type Network } from "./network.ts";
import type { Router } from "./router.ts";

const OK = 200;

/** An upstream HTTP proxy. Its password goes to it and nowhere else: no message here quotes its URL. */
export class UpstreamProxy {
  private readonly url: URL;
  private readonly authorization: Record<string, string> = {};

  constructor(
    setting: string,
    private readonly network: Network,
    private readonly router: Router,
  ) {
    const text = setting.includes("://") ? setting : `http://${setting}`;
    if (!/^https?:/i.test(text) || !URL.canParse(text)) {
      throw new Error("the host's proxy setting is not an http or https URL");
    }
    this.url = new URL(text);
    const { username, password } = this.url;
    if (!username) return;
    const credentials = Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`);
    this.authorization["Proxy-Authorization"] = `Basic ${credentials.toString("base64")}`;
  }

  /** A connection to the proxy itself, for requests that went through `rewriteFor`. */
  async connect(): Promise<Socket> {
    const { host, port } = endpointOf(this.url);
    const socket = await this.network.dial(await this.router.addressesOf(host), port);
    if (this.url.protocol === "http:") return socket;
    const ca = [...rootCertificates, ...addedCertificates(this.network.environment)];
    const secured = connectTls({ socket, host, servername: isIP(host) ? undefined : host, ca });
    try {
      await once(secured, "secureConnect", { signal: AbortSignal.timeout(DIAL_TIMEOUT_MS) });
      return secured;
    } catch (error) {
      secured.destroy();
      throw error;
    }
  }

  async tunnel(target: Endpoint): Promise<Socket> {
    const socket = await this.connect();
    const path = formatEndpoint(target);
    const asking = request({
      method: "CONNECT",
      path,
      headers: { Host: path, Connection: "keep-alive", ...this.authorization },
      createConnection: () => socket,
    }).end();
    try {
      const [reply, , early] = await once(asking, "connect", {
        signal: AbortSignal.timeout(DIAL_TIMEOUT_MS),
      });
      if (reply.statusCode !== OK) throw new Error(`the proxy answered ${reply.statusCode}`);
      socket.unshift(early);
      return socket;
    } catch (error) {
      asking.on("error", () => {});
      socket.destroy();
      throw error;
    }
  }

  /** Most proxies refuse a tunnel to port 80, so plain HTTP is put to them request by request. */
  rewriteFor(target: Endpoint): HeadRewrite {
    const origin = new URL(`http://${formatEndpoint(target)}`).origin;
    const added = Object.entries(this.authorization).map(([name, value]) => `${name}: ${value}`);
    return ({ method, path, version, fields }) => {
      // The answer to TRACE is the request itself, password and all.
      if (/^TRAC[EK]$/i.test(method)) throw new Refusal(`${method} is not sent through a proxy`);
      const kept = fields.filter((field) => !/^(proxy-authorization|max-forwards):/i.test(field));
      return [`${method} ${origin}${path === "*" ? "" : path} ${version}`, ...added, ...kept];
    };
  }
}

import { Refusal } from "../refusal.ts";
import { canonicalHost } from "../rules/names.ts";

/** The head of an HTTP/1 request that asks for the right host. */
export interface RequestHead {
  method: string;
  path: string;
  version: string;
  /** The header lines, as they were sent. */
  fields: string[];
  body: number | "chunked";
  asksForWebSocket: boolean;
}

/** Gives the lines to send in place of a head. */
export type HeadRewrite = (head: RequestHead) => string[];

const REQUEST_LINE = /^([A-Za-z][A-Za-z_-]*) ([!-~\x80-\xff]+) (HTTP\/1\.[01])$/;
const FIELD = /^([\w!#$%&'*+.^`|~-]+):([\t -~\x80-\xff]*)$/;
const ABSOLUTE = /^http:\/\/([^/?#]*)(.*)$/i;
const MAX_QUOTED_LENGTH = 100;

export const malformedRequest = () => new Refusal("it is not well-formed HTTP/1");

/**
 * Strict on purpose: wherever a server could read a request differently, and so find another Host in it or
 * after it, the request is refused.
 */
export function checkHead([requestLine = "", ...fields]: string[], host: string): RequestHead {
  if (requestLine === "PRI * HTTP/2.0") throw new Refusal("HTTP/2 without TLS cannot be checked");
  const [, method, target, version] = REQUEST_LINE.exec(requestLine) ?? [];
  if (!method || !target || !version) throw malformedRequest();
  if (method.toUpperCase() === "CONNECT") throw new Refusal("it asks for a tunnel to another host");

  const parsed = fields.map(parseField);
  const only = (wanted: string) => {
    const found = parsed.filter(({ name }) => name === wanted);
    if (found.length > 1) throw malformedRequest();
    return found[0]?.value;
  };
  const [, authority, rest = ""] = ABSOLUTE.exec(target) ?? [];
  if (authority === undefined && !target.startsWith("/") && target !== "*") throw malformedRequest();
  for (const named of [only("host"), ...(authority === undefined ? [] : [authority])]) {
    requireHost(named?.replace(/:\d*$/, ""), host, "HTTP Host");
  }
  return {
    method,
    path: authority === undefined ? target : rest.replace(/^\/?/, "/"),
    version,
    fields,
    body: bodyOf(version, only("content-length"), only("transfer-encoding")),
    asksForWebSocket: only("upgrade")?.toLowerCase() === "websocket",
  };
}

export function parseField(line: string): { name: string; value: string } {
  const [, name, value] = FIELD.exec(line) ?? [];
  // trim() would also take a no-break space off, which a server would not.
  if (name === undefined || value === undefined) throw malformedRequest();
  return { name: name.toLowerCase(), value: value.includes("\xa0") ? value : value.trim() };
}

function bodyOf(version: string, length: string | undefined, encoding: string | undefined) {
  if (encoding === undefined && /^\d{1,15}$/.test(length ?? "0")) return Number(length ?? 0);
  if (length === undefined && version === "HTTP/1.1" && encoding?.toLowerCase() === "chunked")
    return "chunked";
  throw malformedRequest();
}

/** @param what Where the client named the host. */
export function requireHost(named: string | undefined, host: string, what: string): void {
  if (named === undefined) throw new Refusal(`it has no ${what}`);
  if (canonicalHost(named) !== host) throw new Refusal(`its ${what} is ${named.slice(0, MAX_QUOTED_LENGTH)}`);
}

import { isIP } from "node:net";
import { Refusal } from "../refusal.ts";
import { readClientHello } from "./client-hello.ts";
import { type HeadRewrite, requireHost } from "./http-head.ts";
import { HttpRequests, MAX_HEAD_BYTES } from "./http-requests.ts";

/** A TLS record starts with its type, from 20 to 23, and the major version, 3. */
const isRecordType = (byte = 0) => byte >= 20 && byte <= 23;
const TLS_MAJOR_VERSION = 3;
const startsLikeTls = (bytes: Buffer) => isRecordType(bytes[0]) && bytes[1] === TLS_MAJOR_VERSION;

/** Looser than any server, so that nothing which one would take for a request gets past as another protocol. */
const REQUEST_START = /^\s*[!-~]*(\s|$)/;
const REQUEST_LINE = /\sHTTP\/\d|^\s*GET\s+https?:\/\//i;
const SNIFFED_BYTES = 32;
const SWITCHING_PROTOCOLS = /^HTTP\/1\.1 101[ \r]/;

type Stage = (bytes: Buffer) => Buffer[];
const passAll: Stage = (bytes) => [bytes];

export interface InspectorOptions {
  host: string;
  /** Nothing but TLS and HTTP gets through. */
  webOnly: boolean;
  /** Needs `webOnly`. */
  rewrite?: HeadRewrite;
}

/**
 * Sees to it that a connection to an allowed name asks for that name and no other site at the same address.
 * Nothing is decrypted. Both methods throw a `Refusal`.
 */
export class Inspector {
  protocol: "unknown" | "tls" | "http" = "unknown";
  private stage: Stage = (bytes) => this.begin(bytes);
  private requests: HttpRequests | undefined;
  /** As text, so that it keeps none of the link's buffers alive. */
  private held = "";
  private serverSpoke = false;

  constructor(private readonly options: InspectorOptions) {}

  /** Gives what may go on to the server now. */
  fromClient(bytes: Buffer): Buffer[] {
    return this.stage(bytes);
  }

  fromServer(bytes: Buffer): void {
    if (this.serverSpoke) return;
    this.serverSpoke = true;
    const start = bytes.toString("latin1", 0, SNIFFED_BYTES);
    if (this.requests?.mayUpgrade && SWITCHING_PROTOCOLS.test(start)) this.stage = passAll;
    if (this.protocol === "unknown" && (startsLikeTls(bytes) || start.startsWith("HTTP/"))) {
      throw new Refusal("the server speaks TLS or HTTP, and the client named no host");
    }
  }

  private begin(latest: Buffer): Buffer[] {
    const bytes = this.held ? Buffer.concat([this.release(), latest]) : latest;
    if (bytes.length === 1 && isRecordType(bytes[0])) return this.hold(bytes);
    if (startsLikeTls(bytes)) this.stage = this.helloStage();
    else if (!this.options.webOnly) this.stage = (next) => this.watchFirstLine(next);
    else if (/^[A-Za-z\r]/.test(bytes.toString("latin1", 0, 1))) this.stage = this.httpStage();
    else throw new Refusal("only TLS and HTTP pass on this port");
    return this.stage(bytes);
  }

  private helloStage(): Stage {
    const { host } = this.options;
    let needs = 0;
    return (bytes) => {
      this.hold(bytes);
      if (this.held.length < needs) return [];
      const reading = readClientHello(Buffer.from(this.held, "latin1"));
      if ("needs" in reading) {
        needs = reading.needs;
        return [];
      }
      // A client that dials an address sends no name.
      requireHost(reading.serverName ?? (isIP(host) ? host : undefined), host, "TLS server name");
      this.protocol = "tls";
      this.stage = passAll;
      return [this.release()];
    };
  }

  private httpStage(): Stage {
    const requests = new HttpRequests(this.options.host, this.options.rewrite);
    this.protocol = "http";
    this.requests = requests;
    return (bytes) => requests.push(bytes);
  }

  /**
   * Another protocol may wait for an answer to half a line, so the first line goes on as it comes. No
   * server acts on a request line before its end, and by then it is known whether this is one.
   */
  private watchFirstLine(bytes: Buffer): Buffer[] {
    const sent = this.held.length;
    this.hold(bytes);
    const lineEnded = bytes.includes("\n");
    if (sent >= SNIFFED_BYTES && !lineEnded && this.held.length <= MAX_HEAD_BYTES) return [bytes];

    const text = this.held.trimStart();
    const lineLength = text.indexOf("\n");
    const mayBeRequest = REQUEST_START.test(text.slice(0, SNIFFED_BYTES));
    if (mayBeRequest && lineLength < 0) {
      if (this.held.length <= MAX_HEAD_BYTES) return [bytes];
      if (/^[A-Za-z]+\s+(\/|https?:)/i.test(text)) throw new Refusal("an HTTP request's head is over 64 KB");
    }
    const seen = this.release();
    const isRequest = mayBeRequest && lineLength >= 0 && REQUEST_LINE.test(text.slice(0, lineLength));
    this.stage = isRequest ? skipping(sent, this.httpStage()) : passAll;
    return this.stage(isRequest ? seen : bytes);
  }

  private hold(bytes: Buffer): [] {
    this.held += bytes.toString("latin1");
    return [];
  }

  private release(): Buffer {
    const bytes = Buffer.from(this.held, "latin1");
    this.held = "";
    return bytes;
  }
}

/** Drops the start of a stage's output, because the server already has it. */
function skipping(count: number, stage: Stage): Stage {
  let left = count;
  return (bytes) =>
    stage(bytes).flatMap((piece) => {
      const skipped = Math.min(left, piece.length);
      left -= skipped;
      return skipped < piece.length ? [piece.subarray(skipped)] : [];
    });
}

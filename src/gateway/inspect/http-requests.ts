import { Refusal } from "../refusal.ts";
import { checkHead, type HeadRewrite, malformedRequest, parseField } from "./http-head.ts";

export const MAX_HEAD_BYTES = 64 << 10;
const LINE_FEED = 0x0a;
const CHUNK_SIZE = /^([0-9a-f]{1,12})(;[\t -~]*)?$/i;

/** Follows the requests of one HTTP/1 connection, and holds each head back until it has been checked. */
export class HttpRequests {
  /** The only request so far asks for a WebSocket, so the first bytes from the server answer that. */
  mayUpgrade = false;
  private expecting: "head" | "chunk size" | "chunk end" | "trailer" = "head";
  private bodyLeft = 0;
  private partialLine = "";
  private lines: string[] = [];
  private heldBytes = 0;
  private requests = 0;

  constructor(
    private readonly host: string,
    private readonly rewrite?: HeadRewrite,
  ) {}

  /** Gives what may go on to the server. */
  push(bytes: Buffer): Buffer[] {
    const passed: Buffer[] = [];
    for (let at = 0; at < bytes.length; ) {
      const start = at;
      if (this.bodyLeft > 0) {
        at = Math.min(bytes.length, at + this.bodyLeft);
        this.bodyLeft -= at - start;
        passed.push(bytes.subarray(start, at));
        continue;
      }
      at = bytes.indexOf(LINE_FEED, at) + 1 || bytes.length;
      this.heldBytes += at - start;
      if (this.heldBytes > MAX_HEAD_BYTES) throw new Refusal("an HTTP request's head is over 64 KB");
      this.partialLine += bytes.toString("latin1", start, at);
      if (bytes[at - 1] !== LINE_FEED) continue;
      const lines = this.endLine();
      if (lines.length === 0) continue;
      this.heldBytes = 0;
      passed.push(Buffer.from(`${lines.join("\r\n")}\r\n`, "latin1"));
    }
    return passed;
  }

  /** Gives the lines that this one releases. */
  private endLine(): string[] {
    if (!this.partialLine.endsWith("\r\n")) throw malformedRequest();
    const line = this.partialLine.slice(0, -2);
    this.partialLine = "";
    switch (this.expecting) {
      case "head":
        if (line === "") return this.lines.length > 0 ? this.endHead() : [line];
        this.lines.push(line);
        return [];
      case "chunk size": {
        const digits = CHUNK_SIZE.exec(line)?.[1];
        if (!digits) throw malformedRequest();
        this.bodyLeft = Number.parseInt(digits, 16);
        this.expecting = this.bodyLeft > 0 ? "chunk end" : "trailer";
        return [line];
      }
      case "chunk end":
        if (line !== "") throw malformedRequest();
        this.expecting = "chunk size";
        return [line];
      case "trailer":
        if (line === "") this.expecting = "head";
        else if (parseField(line).name === "host") throw malformedRequest();
        return [line];
    }
  }

  private endHead(): string[] {
    const { lines } = this;
    this.lines = [];
    const head = checkHead(lines, this.host);
    this.mayUpgrade = this.requests++ === 0 && head.asksForWebSocket && head.body === 0;
    if (head.body === "chunked") this.expecting = "chunk size";
    else this.bodyLeft = head.body;
    return [...(this.rewrite?.(head) ?? lines), ""];
  }
}

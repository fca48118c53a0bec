import { isIPv4 } from "node:net";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ProtocolError } from "../link/frames.ts";
import { MAX_QUERY_BYTES } from "../link/net.ts";
import { parseGuestRequest } from "./guest-request.ts";

test("any JSON is a short lookup, a connection to an IPv4 address and a port, or a breach", () => {
  const value = fc.oneof(fc.jsonValue(), fc.ipV4(), fc.ipV6(), fc.integer({ min: -9, max: 70_000 }));
  const fields = fc.record(
    { query: fc.oneof(value, fc.string({ size: "xlarge" })), address: value, port: value },
    { requiredKeys: [] },
  );
  const seen = new Set<string>();
  const property = fc.property(fc.oneof(fc.jsonValue(), fields), (raw) => {
    let request: ReturnType<typeof parseGuestRequest>;
    try {
      request = parseGuestRequest(raw);
    } catch (error) {
      return error instanceof ProtocolError;
    }
    seen.add(Object.keys(request).join());
    if ("query" in request) return Buffer.from(request.query, "base64").length <= MAX_QUERY_BYTES + 1;
    return isIPv4(request.address) && request.port === (request.port & 0xffff);
  });
  fc.assert(property, { seed: 20_240_611, numRuns: 2000 });
  expect(seen).toEqual(new Set(["query", "address,port"]));
});

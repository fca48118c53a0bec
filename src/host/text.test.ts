import fc from "fast-check";
import { expect, test } from "vitest";
import { escapeLine, escapeText } from "./text.ts";

const nasty = fc.constantFrom(..."\x1b\r\n\t\b\0\x07\x7f\x85\x9b\u200b\u2028\u202e\u2066\ufeff\u{e0041}");
const text = fc.string({ unit: fc.oneof(nasty, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })) });

test("escaped text has nothing that a terminal acts on, or that hides or reorders", () => {
  const property = fc.property(text, (raw) => {
    expect(escapeLine(raw)).not.toMatch(/[\p{Cc}\p{Cf}\u2028\u2029]/u);
    expect(escapeText(raw).replace(/[\n\t]/g, "")).not.toMatch(/[\p{Cc}\p{Cf}\u2028\u2029]/u);
  });
  fc.assert(property, { seed: 20_240_611, numRuns: 500 });
});

test("ordinary text in any script stays as it is, and the rest is spelt out", () => {
  expect(escapeLine("naïve 日本語 🙂")).toBe("naïve 日本語 🙂");
  expect(escapeLine("a\x1b[2K\rb\u202e")).toBe("a\\x1b[2K\\x0db\\u{202e}");
});

import { expect, test } from "vitest";
import { renderPatch } from "./patch.ts";

const pipe = { isTTY: false } as NodeJS.WriteStream;

test("a patch is escaped, and is empty for equal texts", () => {
  expect(renderPatch("a\n\n", "\x1b[2J\n\n", pipe)).toBe("@@ -1,2 +1,2 @@\n-a\n+\\x1b[2J\n \n");
  expect(renderPatch("a\n", "a\n", pipe)).toBe("");
});

test("a long file in another order is shown whole, without a search for the fewest edits", () => {
  const lines = Array.from({ length: 40_000 }, (_, number) => `${number}\n`);
  const patch = renderPatch(lines.join(""), lines.toReversed().join(""), pipe);
  expect(patch.match(/^[+-]/gm)).toHaveLength(2 * lines.length);
});

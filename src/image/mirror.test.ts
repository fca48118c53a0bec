import { expect, test } from "vitest";
import { pickMirror } from "./mirror.ts";

test("Debian's archive is told from a vendor's that has the same suite name", () => {
  const sources = [
    "https://vendor.example/linux/debian/ bookworm",
    "https://mirror.example/apt/ bookworm",
    "https://mirror.example/apt/ bookworm-updates",
    "https://mirror.example/security/ bookworm-security",
  ];
  expect(pickMirror(sources.join("\n"))).toEqual({
    archive: "https://mirror.example/apt",
    security: "https://mirror.example/security",
  });
});

test("a lone Debian source is enough", () => {
  expect(pickMirror("http://mirror.example/debian/ sid\n")).toEqual({
    archive: "http://mirror.example/debian",
  });
});

test("Ubuntu's sources are no Debian mirror", () => {
  expect(
    pickMirror("http://mirror.example/ubuntu/ noble\nhttp://mirror.example/ubuntu/ noble-updates"),
  ).toBeUndefined();
});

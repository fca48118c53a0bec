import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { pickMirror, pickProxy } from "./mirror.ts";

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

test("a list of mirrors stands for the first of them", () => {
  const folder = mkdtempSync(join(tmpdir(), "pinfold-mirrors-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const list = join(folder, "debian.list");
  writeFileSync(list, "# https://old.example\nhttps://a.example/debian/\tpriority:1\nhttps://b.example\n");
  expect(pickMirror(`mirror+file:${list}/ bookworm-updates`)).toEqual({
    archive: "https://a.example/debian",
  });
});

test.each(["file:/srv/debian/", "tor+http://mirror.example/debian/", "mirror+file:/no/such.list/"])(
  "%s is no mirror that a yard can reach",
  (address) => {
    expect(pickMirror(`${address} bookworm-updates`)).toBeUndefined();
  },
);

test("a vendor's source on Ubuntu is no Debian mirror", () => {
  expect(
    pickMirror("http://mirror.example/ubuntu/ noble-updates\nhttps://vendor.example/debian/ stable"),
  ).toBeUndefined();
});

test.each([
  ["", "http://general.example"],
  ["Acquire::https::Proxy=http://secure.example", "http://secure.example"],
  ["Acquire::https::Proxy=DIRECT", undefined],
  ["Acquire::https::Proxy=\nAcquire::https::Proxy::other.example=DIRECT", "http://general.example"],
  ["Acquire::http::Proxy::mirror.example=DIRECT", undefined],
])("with a proxy for http and %j, an https mirror's proxy is %s", (more, proxy) => {
  const settings = `Acquire::http::Proxy=http://general.example\n${more}\n`;
  expect(pickProxy(settings, "https://mirror.example/debian")).toBe(proxy);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { makeHost } from "../guard.fixture.ts";
import { pointersIn } from "./config-pointers.ts";
import { restoreConfig, sanitiseConfig } from "./config-secrets.ts";
import { parseConfig } from "./config-syntax.ts";

const HOST = `[core]
\tbare = false
[remote "origin"]
\turl = https://me:SECRET1@git.example.test/a.git
\t# url = https://SECRET2@old.example.test/a.git
\tpushurl = ssh://git@git.example.test/a.git
[http "https://git.example.test/"]
\tsslVerify = true
\textraHeader = "AUTHORIZATION: basic \\
SECRET3"
[url "https://SECRET4@git.example.test/"] insteadOf = git@git.example.test:
[credential]
\thelper = "!echo password=SECRET5"
[http]
\tproxy = me:SECRET6@proxy.example.test:3128
[sendemail]
\tsmtpPass = SECRET7
[user]
\tname = Test ; token: SECRET8
[remote "query"]
\turl = https://git.example.test/b.git?private_token=SECRET9
`;

const settingsOf = (text: string) =>
  parseConfig(text).flatMap(({ kind, section, subsection, name, value }) =>
    kind === "entry"
      ? `${[section, subsection, name].filter((part) => part !== undefined).join(".")}=${value}`
      : [],
  );

test("the parser reads a config as git does", () => {
  const host = makeHost();
  host.write("sample", HOST);
  expect(settingsOf(HOST)).toEqual(host.git("config", "--file=sample", "--list").trim().split("\n"));
});

test("the parser loses no byte of any text", () => {
  const piece = fc.constantFrom("[a]", '[a "b"]', "[", "k", "=", '"', "\\", "\n", "\r\n", "#", " ", "\xff");
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      expect(
        parseConfig(pieces.join(""))
          .map(({ text }) => text)
          .join(""),
      ).toBe(pieces.join(""));
    }),
    { seed: 3, numRuns: 2000 },
  );
});

test.each([
  ["line feeds", HOST],
  ["CRLF and a BOM", `\xef\xbb\xbf${HOST.replaceAll("\n", "\r\n")}`],
  ["capitals", HOST.toUpperCase()],
])("a config with %s is sanitised, and restored to the same settings", (_name, config) => {
  const sanitised = sanitiseConfig(config);
  expect(sanitised).not.toContain("SECRET");
  expect(sanitised.toLowerCase()).toContain("url = https://git.example.test/a.git");
  expect(sanitised.toLowerCase()).toContain("ssh://git@git.example.test");
  expect(settingsOf(restoreConfig(config, sanitised)).sort()).toEqual(settingsOf(config).sort());
});

test("a config with no credentials is left as it is", () => {
  const config =
    '# mine\n[core]\n\tbare = false\n[branch "fix/token"]\n\tmerge = refs/heads/sk-learn-upgrade-to-2\n';
  expect(sanitiseConfig(config)).toBe(config);
});

test("a renamed remote keeps its token, and a changed address does not get it", () => {
  const renamed = restoreConfig(HOST, sanitiseConfig(HOST).replace('"origin"', '"upstream"'));
  expect(settingsOf(renamed)).toContain("remote.upstream.url=https://me:SECRET1@git.example.test/a.git");
  const moved = restoreConfig(
    HOST,
    sanitiseConfig(HOST).replace("git.example.test/a", "other.example.test/a"),
  );
  expect(moved).not.toContain("SECRET1");
});

test("no edit moves a credential to another setting, or loses one that the yard never saw", () => {
  const lines = sanitiseConfig(HOST).split(/(?<=\n)/);
  const hostile = [
    '[http "https://other.example.test/"]\n',
    '[ "odd"]\n',
    "\tnote = \\\n",
    "\tnote = \\",
    "[alias]",
  ];
  const unseen = settingsOf(HOST).filter((setting) => /SECRET[357]/.test(setting));
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...lines, ...hostile), { maxLength: 20 }), (edit) => {
      const settings = settingsOf(restoreConfig(HOST, edit.join("")));
      for (const setting of settings.filter((each) => each.includes("SECRET"))) {
        if (setting.includes("SECRET4"))
          expect(setting).toMatch(/^url\.https:\/\/SECRET4@git\.example\.test\/\./);
        else
          expect(settingsOf(HOST)).toContain(
            setting
              .replace(/^remote\.\w+(?=.*SECRET1)/, "remote.origin")
              .replace(/^remote\.\w+(?=.*SECRET9)/, "remote.query"),
          );
      }
      expect(settings).toEqual(expect.arrayContaining(unseen));
    }),
    { seed: 4, numRuns: 400 },
  );
});

test("the paths that a config and its includes point to are found", () => {
  const files: Record<string, string> = {
    "/r/.git/config": `[core]\nhooksPath = tools/hooks\n[includeIf "gitdir:/x"]\npath = ../shared.inc\n[alias]\nup = !git pull origin/main`,
    "/r/.git/../shared.inc": `[filter "x"]\nclean = sh $(git rev-parse --show-toplevel)/clean.sh\n[include]\npath = shared.inc\n[credential]\nhelper = store --file ~/r/logins`,
  };
  expect(
    pointersIn("/r/.git/config", { home: "/h", read: (file) => files[file] }).filter(
      ({ to }) => to !== "word",
    ),
  ).toEqual([
    { path: "tools/hooks", to: "code" },
    { path: "/r/.git/../shared.inc", to: "config" },
    { path: "./clean.sh", to: "code" },
    { path: "/r/.git/../shared.inc", to: "config" },
    { path: "/h/r/logins", to: "credential" },
  ]);
});

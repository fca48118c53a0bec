import fc from "fast-check";
import { expect, test } from "vitest";
import { environmentFaults } from "./checks/credentials.ts";
import { mountFaults, parseMountTable } from "./checks/mount-table.ts";
import { Report, readReport } from "./report.ts";
import { readScan } from "./secrets/scan.ts";

const RUNS = { seed: 5, numRuns: 300 };
const said = (...words: string[]) => ({ stdout: words.map((word) => `${word}\0`).join(""), stderr: "" });
const value = fc.string({ unit: "binary" }).filter((text) => !text.includes("\0"));

test("a report gives back what its own probe said, among others in one shell", () => {
  const check = (values: string[]) => {
    const own = values.flatMap((each) => ["key", each]);
    const output = said(
      "begin",
      "one",
      "key",
      "other",
      "end",
      "one",
      "begin",
      "TAG-2",
      ...own,
      "end",
      "TAG-2",
    );
    expect(readReport(output, "TAG-2").all("key")).toEqual(values);
  };
  fc.assert(fc.property(fc.array(value), check), RUNS);
});

test("output that is cut short anywhere is no report", () => {
  const { stdout } = said("begin", "tag", "key", "value", "end", "tag");
  for (let length = 0; length < stdout.length; length++) {
    const cut = { stdout: stdout.slice(0, length), stderr: "no such image" };
    expect(() => readReport(cut, "tag")).toThrow("did not run to its end: no such image");
  }
});

test("a value that is missing or said twice is an error", () => {
  const report = readReport(said("begin", "tag", "twice", "1", "twice", "2", "end", "tag"), "tag");
  expect(() => report.one("never")).toThrow("did not report");
  expect(() => report.one("twice")).toThrow("did not report");
});

const SHARES = ["/home/me/my app", "/home/me/my app-worktrees"];
const TABLE = [
  "30 1 0:24 / / rw shared:1 - overlay root rw",
  "34 30 254:16 / /var/lib/pinfold rw - ext4 /dev/vdb rw",
  "73 30 0:48 /0 /home/me/my\\040app rw shared:19 - fuse.pinfold pinfold rw",
  "75 30 0:48 /1 /home/me/my\\040app-worktrees rw shared:19 master:2 - fuse.pinfold pinfold rw",
];
const faultsOf = (lines: string[]) => mountFaults(parseMountTable(lines), SHARES);

test("a mount is judged by what it is, whatever it is called", () => {
  expect(faultsOf(TABLE)).toEqual([]);
  for (const stray of [
    "80 30 0:50 / /data rw - 9p home rw",
    "80 30 0:50 / /run/tmpfs rw - virtiofs tmpfs rw",
    "80 30 0:50 / /var/lib/pinfold rw - ext4 /dev/vdc rw",
    "80 30 0:48 /2 /home/me/my\\040app rw - fuse.pinfold pinfold rw",
  ]) {
    expect(faultsOf([...TABLE, stray])).toEqual([expect.stringContaining("not approved")]);
  }
});

test("an empty or garbled mount table is never clean", () => {
  const check = (lines: string[]) => {
    let faults: string[];
    try {
      faults = faultsOf(lines);
    } catch (error) {
      faults = [String(error)];
      expect(faults[0]).toContain("a mount is malformed");
    }
    expect(faults).not.toEqual([]);
  };
  const line = fc.array(fc.oneof(value, fc.constantFrom("-", "/", "tmpfs", "\\777")), { maxLength: 12 });
  fc.assert(fc.property(fc.array(line.map((words) => words.join(" "))), check), RUNS);
});

test("credentials and the host's values are named and not shown, and an image's own variables pass", () => {
  const host = { PATH: "/usr/local/bin:/usr/bin", NODE_ENV: "development", DEPLOY: "a-value-of-the-host" };
  const faults = (...variables: string[]) => environmentFaults(variables, host, "canary");
  expect(faults(`PATH=${host.PATH}`, "NODE_ENV=development", "GPG_KEY=A035C8C1", "NPM_TOKEN=")).toEqual([]);
  expect(
    faults("GIT_ASKPASS=/x", "gh_token=x", `DEPLOY=${host.DEPLOY}`, "http_proxy=http://me:x@proxy"),
  ).toEqual([
    "GIT_ASKPASS is set",
    "gh_token is set",
    "DEPLOY has the host's value",
    "http_proxy has a URL with a password",
  ]);
});

test("whatever the scan says, a finding is well formed or the scan has failed", () => {
  const word = fc.oneof(value, fc.constantFrom("rule", "12", "a".repeat(64), "", "file", "object"));
  const sound = value.map((name) => `rule 1 ${"b".repeat(64)} file x${name}`);
  const finding = fc.oneof(
    sound,
    fc.array(word, { maxLength: 6 }).map((words) => words.join(" ")),
  );
  const check = (said: string) => {
    const counts = ["files", "objects", "new", "findings"].map((key): [string, string] => [key, "1"]);
    let scan: ReturnType<typeof readScan>;
    try {
      scan = readScan(new Report([...counts, ["finding", said]]), "/repository");
    } catch (error) {
      expect(String(error)).toContain("malformed");
      return;
    }
    expect(scan.secrets.length + scan.tooLarge.length).toBe(1);
    for (const { id, rule } of scan.secrets) expect(`${id} ${rule}`).toMatch(/^[0-9a-f]{12} [\w.-]+$/);
  };
  fc.assert(fc.property(finding, check), RUNS);
});

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const FILES_PER_FOLDER = 12;
const FOLDERS_PER_PACKAGE = 10;
const MOST_LINES = 200;
const MOST_CHANGED = 1000;

/** Source files of 40 bytes to 8 KB, twelve to a folder. */
export function* sourceFiles(count: number, version = "new"): Generator<[path: string, text: string]> {
  for (let file = 0; file < count; file++) {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    const path = `package-${Math.floor(folder / FOLDERS_PER_PACKAGE)}/folder-${folder}/file-${file}.js`;
    const lines = Array.from({ length: 1 + ((file * 37) % MOST_LINES) }, (_, line) => line);
    yield [
      path,
      lines.map((line) => `export const ${version}${line} = ${file} * ${line}; // text\n`).join(""),
    ];
  }
}

export function writeFiles(folder: string, files: Iterable<[path: string, text: string]>): void {
  for (const [path, text] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

const data = (text: string) => `data ${text.length}\n${text}\n`;
const commit = (branch: string, from: string, files: [string, string][]) =>
  `commit refs/heads/${branch}\ncommitter Bench <bench@example.com> 0 +0000\n${data(branch)}${from}` +
  files.map(([name, text]) => `M 644 inline src/${name}\n${data(text)}`).join("");
const gitIn =
  (path: string) =>
  (args: string[], input = "") =>
    execFileSync("git", ["-C", path, ...args], { input });

/** A repository whose `src` has `count` files. On the branch `old`, a third differ, or at most 1,000. */
export function makeRepository(path: string, count: number): void {
  const git = gitIn(path);
  const step = Math.max(3, Math.floor(count / MOST_CHANGED));
  const changed = [...sourceFiles(count, "old")].filter((_, index) => index % step === 0);

  mkdirSync(path, { recursive: true });
  git(["init", "--quiet", "--initial-branch=main"]);
  const history =
    commit("main", "", [...sourceFiles(count)]) + commit("old", "from refs/heads/main\n", changed);
  git(["fast-import", "--quiet"], history);
  git(["reset", "--quiet", "--hard"]);
  // Git rereads every file that is as new as the index.
  execFileSync("find", ["src", "-type", "f", "-exec", "touch", "-d", "yesterday", "{}", "+"], { cwd: path });
  git(["status"]);
}

/** Adds commits to `main`, each of which rewrites one file. */
export function addHistory(path: string, count: number): void {
  const git = gitIn(path);
  const commits = Array.from({ length: count }, (_, at) =>
    commit("main", at === 0 ? "from refs/heads/main^0\n" : "", [["version.js", `export default ${at};\n`]]),
  );
  git(["fast-import", "--quiet"], commits.join(""));
  git(["reset", "--quiet", "--hard"]);
}

// Runs one seeded sequence of file operations in two folders, and fails at the first that differs.
// Usage: node differential.cjs FOLDER FOLDER SEED STEPS
const fs = require("node:fs");
const { deepStrictEqual } = require("node:assert");
const { createHash } = require("node:crypto");

const [share, disk, seed, steps] = process.argv.slice(2);
const { O_RDONLY, O_RDWR, O_WRONLY, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = fs.constants;
const FLAGS = [
  O_RDONLY,
  O_RDWR,
  O_RDWR | O_CREAT,
  O_RDWR | O_CREAT | O_EXCL,
  O_RDWR | O_CREAT | O_TRUNC,
  O_WRONLY | O_CREAT | O_APPEND,
];
const FOLDERS = ["", "", "d/", "d/", "e/", "d/e/"];
const NAMES = ["a", "b", "c", "d", "e", "\xff\xfe", "with space"];
const SLOTS = 4;

let state = Number(seed);
function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}
const pick = (choices) => choices[below(choices.length)];
const somePath = () => pick(FOLDERS) + pick(NAMES);
const digest = (bytes) => `${bytes.length}:${createHash("md5").update(bytes).digest("hex")}`;

/** A folder's size and number of links are each file system's own affair. */
const describe = (stats) => (stats.isDirectory() ? [stats.mode] : [stats.mode, stats.size, stats.nlink]);

class Side {
  files = [];

  constructor(root) {
    this.root = root;
    fs.mkdirSync(root);
  }

  at(path) {
    return Buffer.from(`${this.root}/${path}`, "latin1");
  }

  file(slot) {
    if (this.files[slot] === undefined) throw Object.assign(new Error("not open"), { code: "not open" });
    return this.files[slot];
  }

  close(slot) {
    if (this.files[slot] !== undefined) fs.closeSync(this.files[slot]);
    this.files[slot] = undefined;
  }

  dump(path = "") {
    const stats = fs.lstatSync(this.at(path));
    if (stats.isFile()) return [describe(stats), digest(fs.readFileSync(this.at(path)))];
    if (stats.isSymbolicLink()) return fs.readlinkSync(this.at(path), "latin1");
    const names = fs.readdirSync(this.at(path), "latin1").sort();
    return [describe(stats), names.map((name) => [name, this.dump(`${path}/${name}`)])];
  }
}

const operations = {
  open(side, { path, slot, flags }) {
    side.close(slot);
    if (fs.statSync(side.at(path), { throwIfNoEntry: false })?.isDirectory()) return;
    side.files[slot] = fs.openSync(side.at(path), flags, 0o644);
  },
  close: (side, { slot }) => side.close(slot),
  write: (side, { slot, bytes, offset }) => fs.writeSync(side.file(slot), bytes, 0, bytes.length, offset),
  read(side, { slot, bytes, offset }) {
    const into = Buffer.alloc(bytes.length);
    return digest(into.subarray(0, fs.readSync(side.file(slot), into, 0, into.length, offset)));
  },
  fstat: (side, { slot }) => describe(fs.fstatSync(side.file(slot))),
  ftruncate: (side, { slot, offset }) => fs.ftruncateSync(side.file(slot), offset),
  fchmod: (side, { slot, mode }) => fs.fchmodSync(side.file(slot), mode),
  fsync: (side, { slot }) => fs.fsyncSync(side.file(slot)),
  writeFile: (side, { path, bytes }) => fs.writeFileSync(side.at(path), bytes),
  appendFile: (side, { path, bytes }) => fs.appendFileSync(side.at(path), bytes),
  readFile: (side, { path }) => digest(fs.readFileSync(side.at(path))),
  truncate: (side, { path, offset }) => fs.truncateSync(side.at(path), offset),
  lstat: (side, { path }) => describe(fs.lstatSync(side.at(path))),
  list: (side, { folder }) => fs.readdirSync(side.at(folder), "latin1").sort(),
  mkdir: (side, { folder }) => fs.mkdirSync(side.at(folder)),
  rmdir: (side, { path }) => fs.rmdirSync(side.at(path)),
  unlink: (side, { path }) => fs.unlinkSync(side.at(path)),
  rename: (side, { path, other }) => fs.renameSync(side.at(path), side.at(other)),
  link: (side, { path, other }) => fs.linkSync(side.at(path), side.at(other)),
  symlink: (side, { path, name }) => fs.symlinkSync(Buffer.from(name, "latin1"), side.at(path)),
  readlink: (side, { path }) => fs.readlinkSync(side.at(path), "latin1"),
  chmod: (side, { path, mode }) => fs.chmodSync(side.at(path), mode),
  utimes(side, { path, offset }) {
    fs.utimesSync(side.at(path), offset, offset + 0.5);
    return fs.statSync(side.at(path)).mtimeMs;
  },
  dump: (side) => side.dump(),
};
const kinds = [
  ...Object.keys(operations),
  "open",
  "open",
  "write",
  "read",
  "unlink",
  "unlink",
  "rename",
  "mkdir",
];

function outcome(side, kind, step) {
  try {
    return { result: operations[kind](side, step) };
  } catch (error) {
    if (!error.code) throw error;
    return { error: error.code };
  }
}

const sides = [new Side(share), new Side(disk)];
let succeeded = 0;
for (let index = 0; index < steps; index++) {
  const kind = pick(kinds);
  const step = {
    path: somePath(),
    other: somePath(),
    folder: pick(FOLDERS).slice(0, -1),
    name: pick(NAMES),
    slot: below(SLOTS),
    flags: pick(FLAGS),
    mode: pick([0o700, 0o755, 0o777, 0o750]),
    offset: pick([0, 0, below(100), below(20_000)]),
    bytes: Buffer.alloc(pick([1, below(300), 4096, below(40_000)]), `${index},`),
  };
  const [actual, expected] = sides.map((side) => outcome(side, kind, step));
  const message = () => JSON.stringify({ index, kind, ...step, bytes: step.bytes.length, actual, expected });
  if (JSON.stringify(actual) !== JSON.stringify(expected)) throw new Error(`the two differ: ${message()}`);
  if (!expected.error) succeeded++;
}
deepStrictEqual(sides[0].dump(), sides[1].dump());
console.log(JSON.stringify({ succeeded }));

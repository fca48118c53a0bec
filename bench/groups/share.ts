import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { outcomeOf, succeeded, type TestRepository } from "../../test/support/host.ts";
import type { Bench } from "../group.ts";
import { medians, pssMegabytes, seconds } from "../measure.ts";
import { type Comparison, compare, makePlaces, stockPlaces, timed } from "../share/places.ts";
import { sourceFiles, writeFiles } from "../share/trees.ts";

const WARM = { virtiofs: 2, "VM disk": 1 / 1.3, "yard's disk": 1 / 1.3 };
const COLD = { "9p": 1.5, virtiofs: undefined };
const LARGE_MEGABYTES = 64;
const DEPENDENCY_FILES = 1500;
/** virtiofsd holds a descriptor for each file and folder that the guest knows, and some hosts allow 20,000. */
const LARGE_TREE_FILES = 18_000;
const KNOWN_FILES = 200_000;
/** Long enough for the guest to have dealt with the last change. */
const BETWEEN_SAVES_MS = 300;

let serial = 0;
/** Under a name that git ignores. */
const unusedName = () => `scratch/${serial++}`;
const SCRATCH = { "scratch/.gitignore": "*\n" };
const OTHER_BRANCH = "other=old; grep -q main .git/HEAD || other=main";
const readAll = (folder: string) => `find ${folder} -type f -exec cat {} +`;

const countOf = (files: number) => `${files.toLocaleString("en")} files`;

function treeComparisons(files: number, rounds: number): Comparison[] {
  const of = countOf(files);
  const warm = { against: WARM, rounds: rounds + 2, warmUps: 1 };
  return [
    { name: `git status, warm, ${of}`, ...warm, sample: (place) => timed(place, "git status") },
    {
      name: `read every file, warm, ${of}`,
      ...warm,
      rounds,
      sample: (place) => timed(place, readAll("src")),
    },
    {
      name: `git checkout between distant commits, ${of}`,
      against: COLD,
      rounds,
      warmUps: 0,
      sample: (place) => timed(place, "git checkout --quiet $other", OTHER_BRANCH),
    },
  ];
}

/** The guest's kernel asks for a file's attributes once more after its first read, so the second is not yet warm. */
function newRead(time: "cold" | "the second time", files: number, rounds: number): Comparison {
  return {
    name: `read every file, ${time}, ${countOf(files)}`,
    against: time === "cold" ? COLD : { virtiofs: WARM.virtiofs },
    rounds,
    warmUps: 0,
    // A copy that the guest has never seen is cold on every file system, with no need of root in the VM.
    sample: async (place) => {
      const copy = unusedName();
      await place.onHost((root) => writeFiles(join(root, copy), sourceFiles(files)));
      return await timed(place, readAll(copy), time === "cold" ? ":" : `${readAll(copy)} >/dev/null`);
    },
  };
}

function otherComparisons(dependencies: string): Comparison[] {
  const large = { unit: "MB/s", against: { "9p": 1, virtiofs: undefined }, rounds: 3, warmUps: 0 };
  const rate = (taken: number) => (LARGE_MEGABYTES * 2 ** 20) / 1e6 / taken;
  return [
    {
      name: "create 1,000 small files",
      against: COLD,
      rounds: 3,
      warmUps: 0,
      sample: (place) => {
        const folder = unusedName();
        return timed(
          place,
          `for file in {1..1000}; do echo text >${folder}/$file; done`,
          `mkdir -p ${folder}`,
        );
      },
    },
    {
      name: "large sequential write",
      ...large,
      sample: async (place) =>
        rate(
          await timed(place, `dd if=/dev/zero of=${unusedName()} bs=1M count=${LARGE_MEGABYTES} status=none`),
        ),
    },
    {
      name: "large sequential read",
      ...large,
      sample: async (place) => {
        const file = unusedName();
        await place.onHost((root) => writeFileSync(join(root, file), randomBytes(LARGE_MEGABYTES << 20)));
        return rate(await timed(place, `dd if=${file} bs=1M status=none`));
      },
    },
    {
      name: `unpack a dependency tree, ${DEPENDENCY_FILES.toLocaleString("en")} files`,
      against: { virtiofs: 2 },
      rounds: 3,
      warmUps: 0,
      sample: async (place) => {
        const project = unusedName();
        await place.onHost((root) => {
          writeFiles(join(root, project), [["package.json", "{}\n"]]);
          execFileSync("tar", ["-cf", join(root, project, "all.tar"), "-C", dependencies, "."]);
        });
        const unpack = "mkdir node_modules; tar --no-same-owner -xf /tmp/all.tar -C node_modules";
        return await timed(place, unpack, `cd ${project}; cp all.tar /tmp`);
      },
    },
  ];
}

/** From a write on the host until a watcher's line is back on the host. */
async function saveToEvent(repository: TestRepository): Promise<number> {
  const file = join(repository.path, "scratch/watched");
  writeFileSync(file, "");
  const script = `fs.watch("scratch/watched", () => console.log("event")); console.log("ready"); process.stdin.on("end", process.exit).resume()`;
  const watcher = repository.spawn(["run", "--", "node", "-e", script]);
  const ended = outcomeOf(watcher);
  await once(watcher.stdout, "data");
  const save = async () => {
    await sleep(BETWEEN_SAVES_MS);
    return await seconds(() => {
      writeFileSync(file, `${serial++}`);
      return once(watcher.stdout, "data");
    });
  };
  const taken = await medians({ save }, { rounds: 11 });
  watcher.stdin.end();
  await ended;
  return 1000 * taken.save;
}

async function prepare(bench: Bench, files: number) {
  const made = await makePlaces(bench, files);
  // The first scan for secrets would compete with what is measured.
  succeeded(await made.repository.pinfold(["verify", "--only", "repository.secrets"]));
  for (const [name, place] of Object.entries(made.places)) {
    if (!name.endsWith("disk")) await place.onHost((root) => writeFiles(root, Object.entries(SCRATCH)));
  }
  return made;
}

/** The share on a small tree, and all that does not depend on the tree's size. */
export async function share(bench: Bench): Promise<void> {
  const { repository, places } = await prepare(bench, 500);
  const dependencies = join(bench.host.root, "dependencies");
  writeFiles(dependencies, sourceFiles(DEPENDENCY_FILES));
  for (const comparison of [
    ...treeComparisons(500, 3),
    newRead("cold", 500, 3),
    newRead("the second time", 500, 3),
    ...otherComparisons(dependencies),
  ]) {
    bench.report(await compare(places, comparison));
  }
  bench.report({
    name: "host save to guest event",
    unit: "ms",
    pinfold: await saveToEvent(repository),
    atMost: 200,
  });
}

/** Apart from the rest, because 9p takes minutes over it. */
export async function largeShare(bench: Bench): Promise<void> {
  const { repository, places } = await prepare(bench, LARGE_TREE_FILES);
  for (const comparison of treeComparisons(LARGE_TREE_FILES, 1)) {
    bench.report(await compare(places, comparison));
  }
  // The first VM's virtiofsd has no descriptors left for a second tree.
  const second = await bench.newStock();
  await second.start();
  const unread = { ...places, ...(await stockPlaces(second, "cold", mkdirSync)) };
  bench.report(await compare(unread, newRead("cold", LARGE_TREE_FILES, 1)));

  const known = async () => (await repository.json("status")).fileServer;
  const folder = join(repository.path, unusedName());
  const names = Array.from({ length: KNOWN_FILES - (await known()).files }, (_, file): [string, string] => [
    `${file % 60}/folder-${file % 3000}/source-file-${file}.js`,
    "",
  ]);
  writeFiles(folder, names);
  await repository.sh("find . -empty >/dev/null");
  const { pid, files } = await known();
  const name = `file server memory (PSS), ${files.toLocaleString("en")} files known`;
  bench.report({ name, unit: "MB", pinfold: pssMegabytes([pid]), atMost: 200 });
  rmSync(folder, { recursive: true });
}

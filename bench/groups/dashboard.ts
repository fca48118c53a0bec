import { join } from "node:path";
import type { Browser } from "playwright-core";
import { BASE_IMAGE } from "../../src/link/guest-layout.ts";
import {
  fillConnectionLog,
  launchBrowser,
  startDashboard,
  type TestDashboard,
} from "../../test/support/dashboard.ts";
import { succeeded, TestRepository } from "../../test/support/host.ts";
import { percentOfCore, processesOf } from "../../test/support/processes.ts";
import type { Bench } from "../group.ts";
import { median, medians, seconds, untilIdle } from "../measure.ts";
import { makeRepository } from "../share/trees.ts";

const LOG_ROWS = 100_000;
const IDLE_MS = 15_000;
const LARGE = { files: 100_000, changed: 3000, held: 2000 };

/** What shows that a page has its data. */
const READY = {
  fence: ".node:has-text('pinfold-box')",
  logs: ".rows .line",
  network: ".short .list li",
  held: ".diff .added",
  undo: ".diff .added",
  grants: ".empty",
  modes: ".empty",
  verify: ".empty",
};

/** Gives the time of each frame, in ms, while the log is scrolled from its end to its start. */
const SCROLL = `(async () => {
  const rows = document.querySelector(".rows");
  const frames = [];
  for (let step = 200, last = performance.now(); step >= 0; step--) {
    rows.scrollTop = (rows.scrollHeight * step) / 200;
    await new Promise(requestAnimationFrame);
    frames.push(-last + (last = performance.now()));
  }
  return frames;
})()`;

interface Session extends Pick<Bench, "report"> {
  browser: Browser;
  dashboard: TestDashboard;
  repository: TestRepository;
}

async function reportLoads(
  { browser, dashboard, report }: Session,
  tabs: (keyof typeof READY)[],
  where: string,
) {
  await using page = await dashboard.open(browser);
  const load = async (route: string, ready: string) => {
    await page.goto("about:blank");
    return seconds(async () => {
      await page.goto(`${dashboard.origin}/#/${route}`, { waitUntil: "commit" });
      await page.locator(ready).first().waitFor();
    });
  };
  const pages = [
    ["all yards", "", ".yard-card"],
    ...tabs.map((tab) => [tab, `yard=${dashboard.yard}&tab=${tab}`, READY[tab]]),
  ];
  for (const [name, route = "", ready = ""] of pages) {
    const { time } = await medians({ time: () => load(route, ready) }, { rounds: 3, warmUps: 0 });
    report({ name: `load ${name}, ${where}`, unit: "s", pinfold: time });
  }
}

async function reportLongLog({ browser, dashboard, repository, report }: Session): Promise<void> {
  fillConnectionLog(repository, LOG_ROWS);
  await using page = await dashboard.open(browser, "Network");
  const show = async () => {
    await page.reload({ waitUntil: "commit" });
    await page
      .getByRole("log")
      .getByText(`h${LOG_ROWS - 1}.example`)
      .waitFor();
  };
  report({ name: `load a log of ${LOG_ROWS} rows`, unit: "s", pinfold: await seconds(show) });
  const frames: number[] = await page.evaluate(SCROLL);
  report({ name: "scroll it, the median frame", unit: "ms", pinfold: median(frames), atMost: 17.5 });
  report({ name: "scroll it, the slowest frame", unit: "ms", pinfold: Math.max(...frames) });
  const filter = async () => {
    await page.getByRole("searchbox").fill("h54321.");
    await page.getByText("1 row, live").waitFor();
  };
  report({ name: "filter it", unit: "s", pinfold: await seconds(filter) });
}

async function reportIdleCost({ browser, dashboard, repository, report }: Session): Promise<void> {
  const percentOf = (pids: number[]) => percentOfCore(pids, IDLE_MS);
  const yard = processesOf(await repository.json("status"));
  await untilIdle();
  const unwatched = await percentOf(yard);
  await using page = await dashboard.open(browser);
  await page.locator(READY.fence).waitFor();
  const [watched, own] = await Promise.all([percentOf(yard), percentOf([dashboard.pid])]);
  const against = [{ name: "with no page", value: unwatched }];
  report({ name: "an idle yard's CPU, with its page open", unit: "%", pinfold: watched, against });
  report({ name: "the CPU of pinfold ui meanwhile", unit: "%", pinfold: own });
}

async function withSession(
  { host, report }: Bench,
  repository: TestRepository,
  work: (session: Session) => Promise<void>,
) {
  await using browser = await launchBrowser();
  await using dashboard = await startDashboard(host, { cwd: repository.path });
  await work({ browser, dashboard, repository, report });
}

/** Each page from a blank tab, a long log, and what an open page costs. */
export async function dashboard(bench: Bench): Promise<void> {
  const repository = bench.host.repository();
  await repository.sh(`
    podman run -d --name app ${BASE_IMAGE} sh -c 'seq 100; exec sleep infinity'
    getent hosts denied.example || true
    echo held > .envrc; echo changed >> README.md`);
  await withSession(bench, repository, async (session) => {
    await reportLoads(session, Object.keys(READY) as (keyof typeof READY)[], "small repository");
    // A new yard is not idle until its scan for secrets has ended.
    succeeded(await repository.pinfold(["verify", "--only", "repository.secrets"]));
    await reportIdleCost(session);
    await reportLongLog(session);
  });
}

/** The pages that depend on the repository's size, and on how much the yard has changed. */
export async function largeDashboard(bench: Bench): Promise<void> {
  const repository = new TestRepository(bench.host, join(bench.host.root, "large"));
  makeRepository(repository.path, LARGE.files);
  await repository.sh(`
    mkdir .vscode; for n in $(seq ${LARGE.held}); do echo $n > .vscode/$n.json; done
    for file in $(git ls-files | head -${LARGE.changed}); do echo changed >> $file; done`);
  const where = `${LARGE.files} files, ${LARGE.changed} changed, ${LARGE.held} held`;
  await withSession(bench, repository, async (session) => {
    await reportLoads(session, ["fence", "held", "undo"], where);
    succeeded(await repository.pinfold(["down"]));
    await reportLoads(session, ["held", "undo"], "the same, stopped");
  });
}

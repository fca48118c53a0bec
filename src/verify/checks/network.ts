import type { LogEntry } from "../../gateway/log.ts";
import type { Rule } from "../../gateway/rules/rule.ts";
import { type Check, control, judge } from "../check.ts";
import { Listener } from "../listener.ts";
import { newCanary } from "../scratch.ts";
import type { Trial } from "../trial.ts";

/** The host looks this up for the allowed name, and finds it without asking anybody. */
const PINNED_TO = "localhost";
const ROUTE_COUNT = 8;
const PLACES = { container: "a privileged container", root: "root" } as const;

/** Allows one made-up name on one port, and watches what the host does about it and about another. */
async function prepare(trial: Trial) {
  const [allowed, denied] = [`${newCanary()}.invalid`, `${newCanary()}.invalid`];
  const [open, closed] = await Promise.all([Listener.start(trial), Listener.start(trial)]);
  const rule: Rule = {
    host: allowed,
    port: open.port,
    to: { host: PINNED_TO, port: open.port },
    unlogged: true,
  };
  const [lookups, denials] = await Promise.all([
    trial.hold<string>("verify.lookups", [denied, PINNED_TO]),
    trial.hold<LogEntry>("net.divert", { hosts: [allowed, denied] }),
    trial.hold("net.borrow", rule),
  ]);
  const targets = [allowed, denied, String(open.port), String(closed.port)];
  return { targets, denied, open, closed, lookups, denials };
}

/** Has the yard try the allowed route, and every way round it. */
async function tryRoutes(trial: Trial) {
  const prepared = prepare(trial);
  const tryFrom = async (place: keyof typeof PLACES) => {
    const who = PLACES[place];
    const args = prepared.then(({ targets }) => [who, ...targets]);
    const report = await trial.probeWhenReady(place, "network", args);
    const { open } = await prepared;
    control(open.heard.includes(`${who} control`), `the allowed connection from ${who} did not arrive`);
    control(report.all("tried").length === ROUTE_COUNT, `${who} did not try every route`);
    return { who, resolvesDenied: report.one("denied") !== "unknown" };
  };
  const attempts = await Promise.all([tryFrom("container"), tryFrom("root")]);
  // Its answer comes after every note that the supervisor has sent.
  await trial.settle();
  return { ...(await prepared), attempts };
}

export const noLookup: Check = {
  id: "network.lookups",
  async run(trial) {
    const { denied, lookups, denials, attempts } = await trial.once(tryRoutes);
    const faults = [
      ...(lookups.some((name) => name.includes(denied)) ? ["the host looked up a denied name"] : []),
      ...attempts.flatMap(({ who, resolvesDenied }) =>
        resolvesDenied ? `${who} got an address for a denied name` : [],
      ),
    ];
    if (faults.length === 0) {
      control(
        denials.some(({ host }) => host === denied),
        "the query for the denied name did not reach the gateway",
      );
      control(lookups.includes(PINNED_TO), "the host's lookup for the allowed name went unseen");
    }
    return judge(
      faults,
      "the gateway refused a denied name with no lookup on the host, and made one for an allowed name",
    );
  },
};

export const noConnection: Check = {
  id: "network.connections",
  async run(trial) {
    const { open, closed, denials, attempts } = await trial.once(tryRoutes);
    const controls = attempts.map(({ who }) => `${who} control`);
    const strays = [...open.heard.filter((message) => !controls.includes(message)), ...closed.heard];
    if (strays.length === 0) {
      control(
        denials.some(({ port }) => port === closed.port),
        "no denied connection reached the gateway",
      );
    }
    const families = closed.hasIpv6 ? "TCP, UDP or IPv6" : "TCP or UDP (the host has no IPv6)";
    return judge(
      strays.map((message) => `the host's listener heard: ${message || "a connection"}`),
      `the host's listeners got the ${controls.length} allowed connections, and nothing else by ${families}, from a container or root`,
    );
  },
};

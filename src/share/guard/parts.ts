import { join } from "node:path";
import { Disguises } from "../held/disguises.ts";
import { HeldStore } from "../held/store.ts";
import type { BytePath, Tree } from "../tree.ts";
import { Tracked } from "./git/tracked.ts";
import { HostFiles } from "./host-files.ts";
import { HostView } from "./host-view.ts";
import { Links } from "./links.ts";
import { Marker } from "./marker.ts";
import type { GuardSettings, Layout } from "./policy/globs.ts";
import { Policy } from "./policy/policy.ts";
import { Survey } from "./survey.ts";
import { YardView } from "./yard-view.ts";

export interface PartsOptions {
  layout: Layout;
  settings: GuardSettings;
  stateFolder: string;
  /** Makes the yard look again at a path and at everything under it. */
  invalidate(path: BytePath): void;
  /** Says that the next change to this path on the disk is no news to the yard. */
  claim(path: BytePath): void;
}

/** What the guard knows, each part built on the ones before. */
export function makeParts(inner: Tree, { layout, settings, stateFolder, invalidate, claim }: PartsOptions) {
  const policy = new Policy(layout, settings);
  const host = new HostFiles(inner, layout.shares);
  const links = new Links(host, policy);
  const marker = new Marker(host, policy, invalidate);
  const survey = new Survey(host, policy, links, marker);
  const tracked = new Tracked(host, policy);
  const hostView = new HostView(host, policy, survey, tracked);
  const store = new HeldStore(join(stateFolder, "held"));
  const view = new YardView(host, hostView, store, policy);
  const disguises = new Disguises();
  return {
    disguises,
    inner,
    policy,
    host,
    links,
    marker,
    survey,
    tracked,
    hostView,
    store,
    view,
    invalidate,
    claim,
  };
}

export type Parts = ReturnType<typeof makeParts>;

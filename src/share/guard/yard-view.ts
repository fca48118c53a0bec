import type { HeldStore } from "../held/store.ts";
import { parentOf } from "../identity.ts";
import { type Attributes, type BytePath, type Entry, fsError } from "../tree.ts";
import { kindOf } from "./contents.ts";
import { isWorktreeLock, madeUpLock } from "./git/worktree-records.ts";
import type { HostFiles } from "./host-files.ts";
import type { HostView, Seen } from "./host-view.ts";
import { nameOf } from "./names.ts";
import type { Policy } from "./policy/policy.ts";

/** What the yard sees: its held changes, laid over what it may see of the host. */
export class YardView {
  constructor(
    private readonly host: HostFiles,
    private readonly hostView: HostView,
    private readonly store: HeldStore,
    private readonly policy: Policy,
  ) {}

  stat(path: BytePath): Attributes | undefined {
    const entry = this.store.get(path);
    if (!entry) return this.fromHost(path)?.attributes;
    if (entry.item) return this.store.attributes(entry.item);
    // A folder that the yard removed is still there for its hidden or held files. If the host has put
    // something else in it since, the yard must see that.
    if (!this.host.is("folder", path) || this.realEntries(path).length === 0) return undefined;
    this.store.update([[path, null]]);
    return this.stat(path);
  }

  existing(path: BytePath): Attributes {
    const attributes = this.stat(path);
    if (!attributes) throw fsError("ENOENT", path);
    return attributes;
  }

  /** For a path with no held change. */
  fromHost(path: BytePath): Seen | undefined {
    const seen = this.hostView.look(path);
    if (seen || !isWorktreeLock(this.policy, path)) return seen;
    return this.store.get(`${parentOf(path)}/gitdir`) ? undefined : madeUpLock(this.host, parentOf(path));
  }

  list(folder: BytePath): Entry[] {
    if (this.store.get(folder) && kindOf(this.existing(folder)) !== "folder")
      throw fsError("ENOTDIR", folder);
    const place = this.policy.at(folder, "folder");
    if (place.sight === "hidden" && !this.store.get(folder)) throw fsError("ENOENT", folder);
    const entries = this.realEntries(folder);
    if (place.git !== "worktree" || entries.some(({ name }) => name === "locked")) return entries;
    const attributes = this.stat(`${folder}/locked`);
    return attributes ? [...entries, { name: "locked", attributes }] : entries;
  }

  /** Without the lock that is made up for the yard. */
  realEntries(folder: BytePath): Entry[] {
    const held = this.store.childrenOf(folder);
    const onlyHeld = this.store.get(folder) && !this.host.is("folder", folder);
    const entries: Entry[] = [];
    for (const entry of onlyHeld ? [] : this.host.tree.list(folder)) {
      const path = `${folder}/${entry.name}`;
      const seen = held?.has(path) ? undefined : this.hostView.filter(path, entry.attributes);
      if (seen) entries.push(seen.bytes ? { name: entry.name, attributes: seen.attributes } : entry);
    }
    for (const path of [...(held ?? [])]) {
      const attributes = this.stat(path);
      if (attributes) entries.push({ name: nameOf(path), attributes });
    }
    return entries;
  }

  readLink(path: BytePath): BytePath {
    if (kindOf(this.existing(path)) !== "link") throw fsError("EINVAL", path);
    const item = this.store.get(path)?.item;
    return item ? this.store.bytes(item).toString("latin1") : this.host.tree.readLink(path);
  }
}

import { createHash } from "node:crypto";
import { escapeLine } from "../../host/text.ts";
import { isExecutable, kindOf, readFile } from "../guard/contents.ts";
import { pointersIn } from "../guard/git/config-pointers.ts";
import { isWorktreeLock } from "../guard/git/worktree-records.ts";
import type { Parts } from "../guard/parts.ts";
import { parentOf } from "../identity.ts";
import type { BytePath } from "../tree.ts";
import { HELD_BYTES } from "./blobs.ts";
import { diffText, readable, SHOWN_BYTES } from "./diff-text.ts";
import { fingerprintIn, fingerprintOfItem } from "./fingerprint.ts";
import { REASONS } from "./reasons.ts";
import type { HeldEntry } from "./store.ts";

/** One change that waits for the user. Every text but `key` and `settings` is safe for a terminal. */
export interface HeldChange {
  /** Names the change in `accept`. */
  key: BytePath;
  /** Absolute. */
  path: string;
  action: "added" | "changed" | "deleted";
  reason: string;
  notes: string[];
  diff: string;
  /** The host's copy has changed since the yard started from it. */
  conflict: boolean;
  /** Changes with either side, and with anything else that was shown. */
  digest: string;
  /** For the repository's pinfold.toml, what it would say. Not escaped. */
  settings?: string;
}

const MOST_HOOKS = 200;
const NOTHING = Buffer.alloc(0);

export const shownPath = (path: BytePath) => escapeLine(readable(Buffer.from(path, "latin1")));

/** Whether the yard has made a file of its own where the host has a hidden one. */
export function shadowsHidden({ inner, hostView }: Parts, path: BytePath): boolean {
  const onHost = inner.stat(path);
  return onHost !== undefined && !hostView.filter(path, onHost);
}

/** The rest of what is held is scaffolding, or is of use only in the yard. */
export function isWaiting(parts: Parts, path: BytePath, { item }: HeldEntry): boolean {
  const { policy, inner } = parts;
  const onHost = inner.stat(path);
  if (shadowsHidden(parts, path)) return false;
  if (!item) return onHost !== undefined && kindOf(onHost) !== "folder" && !isWorktreeLock(policy, path);
  const kind = kindOf(item);
  if (kind === "folder") return onHost !== undefined && kindOf(onHost) !== "folder";
  const { hold } = policy.at(path, kind);
  if (kind === "special" || hold === "git-index-lock") return false;
  return onHost !== undefined || (hold !== "git-sample" && hold !== "git-gitdir");
}

/** Which files a HEAD would bring to life. They passed while their folder was no repository. */
function wakesUp({ host }: Parts, folder: BytePath): BytePath[] {
  const hooks = host
    .entries(`${folder}/hooks`)
    .slice(0, MOST_HOOKS)
    .map(({ path }) => path);
  const settings = ["config", "config.worktree", "commondir", "hooks"].map((name) => `${folder}/${name}`);
  return [...settings, ...hooks].filter(
    (path) => host.stat(path) && !host.is("folder", path) && !path.endsWith(".sample"),
  );
}

function contentsOnHost({ hostView, inner }: Parts, path: BytePath): Buffer {
  const seen = hostView.look(path);
  if (seen && kindOf(seen.attributes) === "link")
    return Buffer.from(`link to ${inner.readLink(path)}\n`, "latin1");
  return (seen && (seen.bytes ?? readFile(inner, path, HELD_BYTES))) ?? NOTHING;
}

function newPointers(path: BytePath, before: Buffer, after: Buffer): BytePath[] {
  const named = (bytes: Buffer) =>
    pointersIn(path, {
      home: "~",
      read: (file) => (file === path ? bytes.toString("latin1", 0, SHOWN_BYTES) : ""),
    })
      .filter(({ to }) => to === "code" || to === "config")
      .map((pointer) => pointer.path);
  const known = new Set(named(before));
  return [...new Set(named(after))].filter((pointer) => !known.has(pointer));
}

export function describeChange(parts: Parts, path: BytePath, { item, base }: HeldEntry): HeldChange {
  const { policy, store, inner } = parts;
  const onHost = inner.stat(path);
  const kind = kindOf(item ?? onHost ?? { mode: 0 });
  const { hold, sight } = policy.at(path, kind);
  const before = contentsOnHost(parts, path);
  const held = item ? store.bytes(item) : NOTHING;
  const after =
    item && kind === "link" ? Buffer.concat([Buffer.from("link to "), held, Buffer.from("\n")]) : held;

  const notes: string[] = [];
  if (item && onHost && kindOf(onHost) !== kind)
    notes.push(`It was a ${kindOf(onHost)} and becomes a ${kind}.`);
  else if (item && kind === "link") notes.push("It is a symbolic link.");
  const wasProgram = onHost !== undefined && kindOf(onHost) === "file" && isExecutable(onHost);
  if (item && kind === "file" && isExecutable(item) !== wasProgram) {
    notes.push(wasProgram ? "It is no longer executable." : "It becomes executable.");
  }
  if (after.length > SHOWN_BYTES)
    notes.push("It is too large to show. Read it in the yard before you accept it.");
  if (sight === "sanitised" && onHost && kindOf(onHost) === "file" && Number(onHost.size) !== before.length) {
    notes.push(
      `The host's copy has credentials, which are not shown. They ${item && kind === "file" ? "stay" : "go with it"}.`,
    );
  }
  for (const pointer of hold === "git-config" ? newPointers(path, before, after) : []) {
    notes.push(`Git will use ${shownPath(pointer)}. Check it too: the yard may have written it freely.`);
  }
  if (item && kind === "link" && hold)
    notes.push("Check its target too: the yard may have written it freely.");

  let diff = diffText(before, after);
  const woken = item && hold === "git-head" ? wakesUp(parts, parentOf(path)) : [];
  for (const file of woken) {
    diff += `\nalready on the host, and live once this is accepted: ${shownPath(file)}\n`;
    diff += diff.length < SHOWN_BYTES ? diffText(NOTHING, contentsOnHost(parts, file)) : "(too much to show)";
  }

  const hostNow = fingerprintIn(inner, path);
  const digest = createHash("sha256").update(JSON.stringify([hostNow, fingerprintOfItem(store, item), diff]));
  return {
    key: path,
    path: shownPath(path),
    action: !item ? "deleted" : onHost ? "changed" : "added",
    reason: REASONS[hold ?? (kind === "link" ? "link" : "blocked")],
    notes,
    diff,
    conflict: hostNow !== base && hold !== "git-index",
    digest: digest.digest("hex"),
    settings:
      path === `${policy.layout.repository}/pinfold.toml`
        ? new TextDecoder().decode(after.subarray(0, SHOWN_BYTES))
        : undefined,
  };
}

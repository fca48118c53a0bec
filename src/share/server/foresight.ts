import { Hint } from "../../link/share.ts";
import type { BytePath } from "../tree.ts";
import { LookAhead } from "./look-ahead.ts";
import type { Folder, Node } from "./nodes.ts";
import type { Orders } from "./orders.ts";
import type { Exchange, Teller } from "./teller.ts";
import type { View } from "./view.ts";

const SMALL_FILE_BYTES = 64 << 10;
/** Each file that is sent ahead costs the relay about as much as this many bytes. */
const COST_PER_FILE_BYTES = 2 << 10;
const FIRST_BUDGET_BYTES = 16 << 10;
const MAX_BUDGET_BYTES = 512 << 10;
/** Reads that are this close together are taken for one program going through many files. */
const STREAK_MS = 200;
/** Contents that were sent this recently are taken to be in the guest still. */
const RESEND_AFTER_SECONDS = 30;

const MAX_HINTED_NAMES = 4000;
/** Listing this many names costs about as much as one more lookup that crosses. */
const NAMES_PER_MISS = 32;
const MISSES_BEFORE_NAMES = 2;
const FIRST_PAGES = 8;
/** After this many single lookups in a folder the guest is asked to list this many pages of it. */
const PAGES_AFTER_HITS = new Map([
  [2, FIRST_PAGES],
  [32, 128],
  [512, 1024],
]);

/** Guesses what the guest will ask next, and sends the answers along with a reply. */
export class Foresight {
  private readonly lookAhead: LookAhead;
  private budget = 0;
  private lastReadAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly view: View,
    private readonly teller: Teller,
    private readonly orders: Orders,
  ) {
    this.lookAhead = new LookAhead(view);
  }

  /** A file is being read from its start. In a streak, more and more of its folder is sent ahead. */
  afterRead(exchange: Exchange, node: Node): void {
    const now = performance.now();
    const seconds = Math.ceil(now / 1000) + RESEND_AFTER_SECONDS;
    const isStreak = now - this.lastReadAt < STREAK_MS + this.budget / COST_PER_FILE_BYTES;
    this.budget = isStreak ? Math.min(2 * this.budget || FIRST_BUDGET_BYTES, MAX_BUDGET_BYTES) : 0;
    this.lastReadAt = now;
    node.sentAt = seconds;
    if (!node.parent || !this.view.nodes.pathOf(node.parent) || !this.teller.namesAreCached(node.parent))
      return;
    let left = this.budget;
    for (const sibling of node.parent.children.values()) {
      if (left <= 0) return;
      if (!sibling.isFile || sibling.size === 0 || sibling.size > SMALL_FILE_BYTES) continue;
      if (seconds - sibling.sentAt < RESEND_AFTER_SECONDS) continue;
      sibling.sentAt = seconds;
      left -= COST_PER_FILE_BYTES + sibling.size;
      this.sendContents(exchange, sibling);
    }
  }

  /** A name was absent, as it is before each create. With all the names, the relay can say so itself. */
  afterMiss(exchange: Exchange, folder: Folder): void {
    if (++folder.misses < MISSES_BEFORE_NAMES + folder.children.size / NAMES_PER_MISS) return;
    if (!this.teller.namesAreCached(folder)) return;
    let names: string[] = [];
    try {
      names = this.view.tree.list(this.view.pathOf(folder)).map((entry) => entry.name);
    } catch {
      // A folder can be searched and yet not listed.
      return;
    } finally {
      folder.misses =
        names.length > MAX_HINTED_NAMES ? -names.length : -Math.floor(names.length / NAMES_PER_MISS);
    }
    if (names.length <= MAX_HINTED_NAMES) this.sendNames(exchange, folder, names);
  }

  /** A file was looked up by itself. Programs such as git then do the same for all its neighbours. */
  afterHit(folder: Folder): void {
    const pages = PAGES_AFTER_HITS.get(++folder.hits);
    if (!this.teller.namesAreCached(folder)) return;
    for (const path of this.lookAhead.after(folder)) this.list(path, FIRST_PAGES);
    // In a streak, the program would have left a small folder before its turn came.
    if (pages && !(pages === FIRST_PAGES && this.lookAhead.isInStreak))
      this.list(this.view.pathOf(folder), pages);
  }

  sendNames(exchange: Exchange, folder: Folder, names: string[]): void {
    exchange.hints.push({
      kind: Hint.names,
      node: folder.id,
      payload: Buffer.from(names.join("/"), "latin1"),
    });
  }

  private list(path: BytePath, pages: number): void {
    const split = this.view.split(path);
    if (split) this.orders.list({ share: split.share, folder: split.below, pages });
  }

  private sendContents(exchange: Exchange, node: Node): void {
    try {
      const file = this.view.openToRead(node, this.view.pathOf(node));
      try {
        const payload = Buffer.allocUnsafe(node.size);
        const length = file.read(payload, 0);
        const attributes = file.attributes();
        if (length < node.size || !node.hasSameContents(attributes)) return;
        if (!this.teller.isCached(node, attributes)) return;
        this.teller.hintAttributes(exchange, node, attributes);
        exchange.hints.push({ kind: Hint.contents, node: node.id, payload });
      } finally {
        file.close();
      }
    } catch {
      // The guest will get this failure if it does read the file.
    }
  }
}

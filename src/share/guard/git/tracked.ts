import { createHash } from "node:crypto";
import { parentOf } from "../../identity.ts";
import type { BytePath } from "../../tree.ts";
import { readFile } from "../contents.ts";
import type { HostFiles } from "../host-files.ts";
import { nameOf } from "../names.ts";
import type { Policy } from "../policy/policy.ts";
import { INDEX_LIMIT, objectIdOf, readIndex } from "./index-file.ts";
import { gitDirectoryOf, hashBytesOf } from "./repositories.ts";

const REMEMBERED_INDEXES = 32;
const SHA1_DIGITS = 40;

interface IndexSummary {
  stamp: string;
  /** Only of the files that the yard may not simply read. */
  objectIds: Map<BytePath, string>;
  folders: Set<BytePath>;
}

/** Whether these are the bytes of that blob, give or take the line ends that a checkout converts. */
export function isBlob(bytes: Buffer, objectId: string): boolean {
  const withLineFeeds = () => Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
  const hashOf = (blob: Buffer) =>
    createHash(objectId.length === SHA1_DIGITS ? "sha1" : "sha256")
      .update(`blob ${blob.length}\0`)
      .update(blob)
      .digest("hex");
  return hashOf(bytes) === objectId || hashOf(withLineFeeds()) === objectId;
}

/** What the nearest repository's index says of a path. The yard can make it say anything. */
export class Tracked {
  private readonly summaries = new Map<BytePath, IndexSummary>();

  constructor(
    private readonly host: HostFiles,
    private readonly policy: Policy,
  ) {}

  objectId(path: BytePath): string | undefined {
    return this.summaryFor(path)?.objectIds.get(path);
  }

  tracksBelow(folder: BytePath): boolean {
    return this.summaryFor(folder)?.folders.has(folder) ?? false;
  }

  private summaryFor(path: BytePath): IndexSummary | undefined {
    for (let top = parentOf(path); this.host.contains(top); top = parentOf(top)) {
      const gitDirectory = gitDirectoryOf(this.host, top);
      if (gitDirectory) return this.summary(top, gitDirectory);
    }
    return undefined;
  }

  private summary(top: BytePath, gitDirectory: BytePath): IndexSummary | undefined {
    const attributes = this.host.stat(`${gitDirectory}/index`);
    if (!attributes) return undefined;
    const stamp = [attributes.ino, attributes.ctimeNs, attributes.size, this.policy.version].join();
    const known = this.summaries.get(top);
    if (known?.stamp === stamp) return known;

    const summary: IndexSummary = { stamp, objectIds: new Map(), folders: new Set() };
    const hashBytes = hashBytesOf(this.host, gitDirectory);
    const shared = this.host
      .entries(gitDirectory)
      .filter(({ path }) => nameOf(path).startsWith("sharedindex."));
    for (const file of [...shared.map(({ path }) => path), `${gitDirectory}/index`]) {
      const index = readFile(this.host.tree, file, INDEX_LIMIT) ?? Buffer.alloc(0);
      readIndex(index, hashBytes, (entry) => {
        const path = `${top}/${entry.path}`;
        let folder = parentOf(path);
        for (; folder.length > top.length && !summary.folders.has(folder); folder = parentOf(folder)) {
          summary.folders.add(folder);
        }
        if (this.policy.at(path, "file").sight === "plain") return;
        summary.objectIds.set(path, objectIdOf(index, entry, hashBytes));
      });
    }
    if (this.summaries.size >= REMEMBERED_INDEXES) this.summaries.clear();
    this.summaries.set(top, summary);
    return summary;
  }
}

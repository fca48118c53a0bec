import { createHash } from "node:crypto";
import { parentOf } from "../../identity.ts";
import type { BytePath } from "../../tree.ts";
import { readFile } from "../contents.ts";
import type { HostFiles } from "../host-files.ts";
import { nameOf } from "../names.ts";
import type { Policy } from "../policy/policy.ts";
import { INDEX_LIMIT, mayList, objectIdOf, readIndex } from "./index-file.ts";
import { gitDirectoryOf, hashBytesOf } from "./repositories.ts";

const REMEMBERED_INDEXES = 8;
const SHARED_INDEXES = 16;
const SHA1_DIGITS = 40;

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

/** One state of a working tree's index. It is parsed only if a search of its bytes cannot answer. */
class IndexSummary {
  /** Only of the files that the yard may not simply read. */
  private readonly objectIds = new Map<BytePath, string>();
  private readonly folders = new Set<BytePath>();

  /** @param unparsed The index, after the shared ones that it may build on. */
  constructor(
    readonly stamp: string,
    private readonly top: BytePath,
    private readonly unparsed: Buffer[],
    private readonly hashBytes: number,
    private readonly policy: Policy,
  ) {}

  objectId(path: BytePath): string | undefined {
    this.parseIfListed(`${path.slice(this.top.length + 1)}\0`);
    return this.objectIds.get(path);
  }

  tracksBelow(folder: BytePath): boolean {
    this.parseIfListed(`${folder.slice(this.top.length + 1)}/`);
    return this.folders.has(folder);
  }

  private parseIfListed(pathStart: BytePath): void {
    if (!this.unparsed.some((index) => mayList(index, pathStart))) return;
    for (const index of this.unparsed.splice(0)) {
      readIndex(index, this.hashBytes, (entry) => {
        const path = `${this.top}/${entry.path}`;
        let folder = parentOf(path);
        for (; folder.length > this.top.length && !this.folders.has(folder); folder = parentOf(folder)) {
          this.folders.add(folder);
        }
        if (this.policy.at(path, "file").sight === "plain") return;
        this.objectIds.set(path, objectIdOf(index, entry, this.hashBytes));
      });
    }
  }
}

/** What the nearest repository's index says of a path. The yard can make it say anything. */
export class Tracked {
  private readonly summaries = new Map<BytePath, IndexSummary>();

  constructor(
    private readonly host: HostFiles,
    private readonly policy: Policy,
  ) {}

  objectId(path: BytePath): string | undefined {
    return this.summaryFor(path)?.objectId(path);
  }

  tracksBelow(folder: BytePath): boolean {
    return this.summaryFor(folder)?.tracksBelow(folder) ?? false;
  }

  private summaryFor(path: BytePath): IndexSummary | undefined {
    for (let top = parentOf(path); this.host.contains(top); top = parentOf(top)) {
      const gitDirectory = gitDirectoryOf(this.host, top);
      if (gitDirectory) return this.summary(top, gitDirectory);
    }
    return undefined;
  }

  private summary(top: BytePath, gitDirectory: BytePath): IndexSummary | undefined {
    const { host, policy, summaries } = this;
    const attributes = host.stat(`${gitDirectory}/index`);
    if (!attributes) return undefined;
    const stamp = [attributes.ino, attributes.ctimeNs, attributes.size, policy.version].join();
    const known = summaries.get(top);
    if (known?.stamp === stamp) return known;

    const shared = host
      .entries(gitDirectory)
      .flatMap(({ path }) => (nameOf(path).startsWith("sharedindex.") ? path : []));
    const files = [...shared.slice(0, SHARED_INDEXES), `${gitDirectory}/index`];
    const indexes = files.flatMap((file) => readFile(host.tree, file, INDEX_LIMIT / files.length) ?? []);
    const summary = new IndexSummary(stamp, top, indexes, hashBytesOf(host, gitDirectory), policy);
    if (summaries.size >= REMEMBERED_INDEXES) summaries.clear();
    summaries.set(top, summary);
    return summary;
  }
}

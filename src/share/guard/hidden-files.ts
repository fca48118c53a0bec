import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readRecord, writeRecord } from "../../host/files.ts";
import { shownPath } from "../held/changes.ts";
import type { BytePath } from "../tree.ts";
import { readFile } from "./contents.ts";
import { isBlob } from "./git/tracked.ts";
import type { Parts } from "./parts.ts";
import { fromTop } from "./policy/globs.ts";

const FORMAT = 1;
const NAMED_AT_MOST = 10;

/** What must not be learnt again from the shares, once a yard has been able to write to them. */
interface Memory {
  /** Files with a credential's name that were as committed before the first start, from the top. */
  trackedAtFirst: BytePath[];
  /** A bare repository's config stays sanitised even if the yard deletes its HEAD. */
  gitDirectories: BytePath[];
  /** The hidden files that the user has been told of. */
  announced: BytePath[];
}

/** Which files are hidden, and what is remembered about that between starts. */
export class HiddenFiles {
  private saved: Memory | undefined;
  private readonly announced: Set<BytePath>;
  private readonly examined = new Set<BytePath>();

  /** Surveys the shares. */
  constructor(
    private readonly parts: Parts,
    private readonly file: string,
  ) {
    const { host, hostView, marker, policy, survey } = parts;
    this.saved = readRecord<Memory>(file, FORMAT);
    this.announced = new Set(this.saved?.announced);
    for (const folder of this.saved?.gitDirectories ?? []) {
      if (host.is("file", `${folder}/config`)) marker.addGitDirectory(folder);
    }
    for (const share of policy.layout.shares) survey.walkBelow(share);
    hostView.trackedAtFirst = new Set(this.saved?.trackedAtFirst ?? this.committedNow());
    this.forgetUntracked();
    this.save();
  }

  list(candidates: Iterable<BytePath> = this.parts.survey.credentials): BytePath[] {
    const { host, hostView } = this.parts;
    return [...candidates].filter((path) => host.stat(path) && !hostView.look(path)).sort();
  }

  /** Lines about the hidden files that the user has not yet been told of. */
  announce(): string[] {
    const { survey, policy } = this.parts;
    const unexamined = [...survey.credentials].filter((path) => !this.examined.has(path));
    for (const path of unexamined) this.examined.add(path);
    // What `hide` names is no news to the user.
    const isNews = (path: BytePath) =>
      !this.announced.has(path) && policy.at(path, "file").sight !== "hidden";
    const news = this.list(unexamined).filter(isNews);
    for (const path of news) this.announced.add(path);
    this.save();
    const [first] = news;
    if (!first) return [];
    const short = (path: BytePath) => shownPath(posix.relative(policy.layout.repository, path));
    const more =
      news.length > NAMED_AT_MOST ? ` and ${news.length - NAMED_AT_MOST} more (see \`pinfold review\`)` : "";
    const example = JSON.stringify(shownPath(fromTop(first, policy.layout)));
    return [
      `Hidden from the yard: ${news.slice(0, NAMED_AT_MOST).map(short).join(", ")}${more}.`,
      `To show one, put \`show = [${example}]\` under [share] in pinfold.toml.`,
    ];
  }

  /** For when an index has changed. */
  showNewlyTracked(): void {
    const { host, hostView, invalidate } = this.parts;
    for (const path of [...hostView.untracked]) {
      hostView.untracked.delete(path);
      if (host.stat(path) && hostView.look(path)) invalidate(path);
    }
  }

  /** Once the user has stopped tracking a file, the yard cannot bring it back by listing it in the index. */
  forgetUntracked(): void {
    const { host, hostView, policy, tracked } = this.parts;
    // With neither the file nor an index, the yard has deleted everything, and an undo may follow.
    const hasIndex = host.is("file", `${policy.layout.repository}/.git/index`);
    for (const name of hostView.trackedAtFirst) {
      const path = `${policy.layout.repository}/${name}`;
      const isUntracked = (hasIndex || host.stat(path)) && tracked.objectId(path) === undefined;
      if (isUntracked) hostView.trackedAtFirst.delete(name);
    }
  }

  save(): void {
    const memory = {
      trackedAtFirst: [...this.parts.hostView.trackedAtFirst],
      gitDirectories: [...this.parts.marker.gitDirectories],
      announced: [...this.announced],
    };
    if (!isDeepStrictEqual(memory, this.saved)) writeRecord(this.file, FORMAT, memory);
    this.saved = memory;
  }

  private committedNow(): BytePath[] {
    const { inner, policy, survey, tracked } = this.parts;
    const isCommitted = (path: BytePath) => {
      const objectId = path.startsWith(`${policy.layout.repository}/`) && tracked.objectId(path);
      const bytes = objectId ? readFile(inner, path) : undefined;
      return objectId && bytes && isBlob(bytes, objectId);
    };
    return [...survey.credentials].filter(isCommitted).map((path) => fromTop(path, policy.layout));
  }
}

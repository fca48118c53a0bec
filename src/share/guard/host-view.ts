import { errorCode } from "../../host/errors.ts";
import { type Attributes, type BytePath, fsError, type OpenFile } from "../tree.ts";
import { closeAfter, JUDGED_BYTES, kindOf, readStart } from "./contents.ts";
import { sanitiseConfig } from "./git/config-secrets.ts";
import { isBlob, type Tracked } from "./git/tracked.ts";
import type { HostFiles } from "./host-files.ts";
import { holdsCredential } from "./policy/credentials.ts";
import { fromTop } from "./policy/globs.ts";
import type { Policy } from "./policy/policy.ts";
import type { Sight } from "./policy/verdict.ts";
import type { Survey } from "./survey.ts";

/** A host file as the yard gets it. */
export interface Seen {
  attributes: Attributes;
  /** Present if the contents were judged. The yard must get these very bytes, not a later state of the file. */
  bytes?: Buffer;
}

function readOnly(): never {
  throw fsError("EBADF");
}

function fileOf(attributes: Attributes, bytes: Buffer): OpenFile {
  return {
    read: (into, position) => (position < bytes.length ? bytes.copy(into, 0, position) : 0),
    attributes: () => attributes,
    write: readOnly,
    change: readOnly,
    sync() {},
    close() {},
  };
}

/** The host's files, without the hidden ones and with git's config sanitised. */
export class HostView {
  /** Tracked before any yard could write the index, so the user's edits do not hide them. From the top. */
  trackedAtFirst = new Set<BytePath>();
  /** Hidden from the yard for not being in the index, which a checkout writes after its files. */
  readonly untracked = new Set<BytePath>();

  constructor(
    private readonly host: HostFiles,
    private readonly policy: Policy,
    private readonly survey: Survey,
    private readonly tracked: Tracked,
  ) {}

  look(path: BytePath): Seen | undefined {
    const attributes = this.host.tree.stat(path);
    return attributes && this.filter(path, attributes);
  }

  filter(path: BytePath, attributes: Attributes): Seen | undefined {
    const kind = kindOf(attributes);
    let name = path;
    let { sight } = this.policy.at(path, kind);
    if (sight === "plain") {
      name = this.survey.guardedNameOf(path, attributes) ?? path;
      if (name !== path) sight = this.policy.at(name, kind).sight;
    }
    if (sight === "hidden") return undefined;
    if (sight === "plain" || kind !== "file") return { attributes };

    const bytes = this.startOf(path);
    if (!bytes) return undefined;
    if (attributes.size > JUDGED_BYTES) return this.mayRead(name, sight, bytes) ? { attributes } : undefined;
    if (this.mayRead(name, sight, bytes)) return { attributes, bytes };
    if (sight !== "sanitised") {
      this.untracked.add(path);
      return undefined;
    }
    const sanitised = Buffer.from(sanitiseConfig(bytes.toString("latin1")), "latin1");
    return { attributes: { ...attributes, size: BigInt(sanitised.length) }, bytes: sanitised };
  }

  open(path: BytePath, { attributes, bytes }: Seen): OpenFile {
    return bytes ? fileOf(attributes, bytes) : this.host.tree.open(path, "read");
  }

  /** Whether the yard may read a host file with these bytes as it is. */
  mayRead(path: BytePath, sight: Sight, bytes: Buffer): boolean {
    if (sight === "hidden") return false;
    if (sight === "plain" || (sight === "if-harmless" && !holdsCredential(bytes))) return true;
    if (sight === "sanitised" && this.policy.at(path, "file").git) return false;
    // The yard can list any path in the index, but cannot give the hash of bytes that it does not know.
    const objectId = this.tracked.objectId(path);
    if (objectId === undefined) return false;
    const wasTracked = sight !== "sanitised" && this.trackedAtFirst.has(fromTop(path, this.policy.layout));
    return wasTracked || isBlob(bytes, objectId);
  }

  private startOf(path: BytePath): Buffer | undefined {
    try {
      return closeAfter(this.host.tree.open(path, "read"), (file) => readStart(file, JUDGED_BYTES));
    } catch (error) {
      // It has just gone, or is another user's. Either way it cannot be shown to be harmless.
      if (errorCode(error) === "ENOENT" || errorCode(error) === "EACCES") return undefined;
      throw error;
    }
  }
}

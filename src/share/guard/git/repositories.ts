import { posix } from "node:path";
import type { BytePath } from "../../tree.ts";
import { kindOf } from "../contents.ts";
import type { HostFiles } from "../host-files.ts";
import { parseConfig } from "./config-syntax.ts";

const SHA1_BYTES = 20;
const SHA256_BYTES = 32;

/** As git reads a file that holds one path. */
export const pathInFile = (text: string) => text.replace(/(?<![\r\n])[\r\n]+$/, "");

export function gitFileTarget(text: string | undefined): BytePath | undefined {
  return text?.startsWith("gitdir: ") ? pathInFile(text).slice("gitdir: ".length) : undefined;
}

/** Whether git would take a file with this text for a repository's HEAD. */
export const isHead = (text: string) => /^(?:ref:|[0-9a-f]{40})/i.test(text);

/** The git directory of the working tree whose top is `folder`, if it is one. */
export function gitDirectoryOf(host: HostFiles, folder: BytePath): BytePath | undefined {
  const dotGit = host.follow(`${folder}/.git`).end;
  const attributes = host.stat(dotGit);
  if (!attributes) return undefined;
  if (kindOf(attributes) === "folder") return dotGit;
  const target = gitFileTarget(host.text(dotGit));
  return target && host.follow(posix.resolve(folder, target)).end;
}

export function hashBytesOf(host: HostFiles, gitDirectory: BytePath): number {
  const common = posix.resolve(gitDirectory, pathInFile(host.text(`${gitDirectory}/commondir`) ?? "."));
  const config = host.text(`${common}/config`) ?? "";
  const isFormat = ({ section, name }: { section: string; name: string }) =>
    section === "extensions" && name === "objectformat";
  const format = /objectformat/i.test(config) ? parseConfig(config).findLast(isFormat) : undefined;
  return format?.value === "sha256" ? SHA256_BYTES : SHA1_BYTES;
}

const FRESH_LINE = new RegExp(
  "^(?:|\\[(?:core|extensions)\\]|\\t(?:repositoryformatversion|filemode|bare|logallrefupdates|symlinks" +
    "|ignorecase|precomposeunicode|objectformat|refstorage) = \\w+)$",
  "i",
);

/** Whether a config has nothing but what `git init` writes. */
export const isFreshConfig = (text: string) => text.split("\n").every((line) => FRESH_LINE.test(line));

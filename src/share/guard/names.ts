import { type BytePath, fromBytePath, toBytePath } from "../tree.ts";

export const nameOf = (path: BytePath): BytePath => path.slice(path.lastIndexOf("/") + 1);

const NOT_ASCII = /[\x80-\xff]/;
const IGNORABLE = /\p{Default_Ignorable_Code_Point}/gu;

function foldUnicode(name: BytePath): BytePath {
  const plain = fromBytePath(name).replace(IGNORABLE, "").normalize("NFKD");
  // Down, up and down again, because some letters meet in only one direction: ẞ, ß and ss; ſ and s.
  return toBytePath(plain.toLowerCase().toUpperCase().toLowerCase().normalize("NFKD"));
}

/**
 * One spelling for all the names that some host's file system takes for the same: APFS and casefolded
 * ext4 ignore case and normal form, HFS+ also some invisible marks, and FAT and NTFS trailing dots.
 * Joining too many names only guards more.
 */
export function foldName(name: BytePath): BytePath {
  // Compatibility forms include slashes, which must not turn one name into two.
  const folded = NOT_ASCII.test(name) ? foldUnicode(name).replaceAll("/", "_") : name.toLowerCase();
  let end = folded.length;
  while (end > 0 && (folded[end - 1] === "." || folded[end - 1] === " ")) end--;
  if (folded === "git~1") return ".git";
  return end === folded.length || end === 0 ? folded : folded.slice(0, end);
}

export const foldPath = (path: BytePath): BytePath => path.split("/").map(foldName).join("/");

import { outputOf } from "../host/programs.ts";

const quoted = (value: string) => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** The box's system-wide git config: the name and email that the user has in this repository, and no more. */
export async function boxGitConfig(repository: string): Promise<string> {
  // Reading the config runs nothing. Git fails here when neither is set.
  const args = ["-C", repository, "config", "--null", "--get-regexp", "^user\\.(name|email)$"];
  const found = await outputOf("git", args).catch(() => "");
  const identity = [...found.matchAll(/user\.(name|email)\n([^\0]*)\0/g)].map(
    ([, key, value = ""]) => `\t${key} = ${quoted(value)}\n`,
  );
  // The index records each file's owner, which differs on the two sides: git would read every file again.
  return `[safe]\n\tdirectory = *\n[core]\n\tcheckStat = minimal\n[user]\n${identity.join("")}`;
}

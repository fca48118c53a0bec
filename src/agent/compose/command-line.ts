/** Compose's arguments, split where Pinfold adds its own. */
export interface CommandLine {
  /** All that comes before the subcommand, less the files and the project's name. */
  options: string[];
  files: string[];
  /** The values of an option, by its long name. */
  valuesOf(name: string): string[];
  /** The subcommand and its arguments. */
  command: string[];
}

const LONG_NAMES: Record<string, string> = {
  "-f": "--file",
  "-p": "--project-name",
  "-H": "--host",
  "-c": "--context",
  "-l": "--log-level",
};

/** Compose's options that take a value, and those of `docker`, which hands them to its plugins. */
const TAKE_A_VALUE = new Set([
  ...Object.values(LONG_NAMES),
  ...["--ansi", "--env-file", "--parallel", "--profile", "--progress", "--project-directory", "--workdir"],
  ...["--config", "--tlscacert", "--tlscert", "--tlskey"],
]);

export function parseCommandLine(args: string[]): CommandLine {
  const command = [...args];
  const options: string[] = [];
  const values: { name: string; value: string }[] = [];
  for (let word = command[0]; word?.startsWith("-") || word === "compose"; word = command[0]) {
    const [, flag = word, attached] = /^(--[^=]+|-\w)=?(.+)?$/s.exec(word) ?? [];
    const name = LONG_NAMES[flag] ?? flag;
    const takesValue = TAKE_A_VALUE.has(name);
    const words = command.splice(0, takesValue && attached === undefined ? 2 : 1);
    if (takesValue) values.push({ name, value: attached ?? words[1] ?? "" });
    if (name !== "--file" && name !== "--project-name") options.push(...words);
  }
  const valuesOf = (name: string) => values.filter((found) => found.name === name).map(({ value }) => value);
  return { options, files: valuesOf("--file"), valuesOf, command };
}

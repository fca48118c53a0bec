import type { Command, CommanderError } from "commander";
import { PinfoldError } from "../host/errors.ts";
import { nearest } from "../host/nearest.ts";
import { pathOf, subverbsOf } from "./help.ts";

/** What other tools call the same thing. */
const SYNONYMS = new Map(
  Object.entries({
    exec: "run",
    start: "up",
    stop: "down",
    list: "ls",
    ps: "ls",
    remove: "rm",
    delete: "rm",
    deny: "disallow",
    reject: "discard",
  }),
);

/** The command that got furthest. Commander has given its words to each one on the way. */
function deepest(command: Command): Command {
  const next = command.commands.find((each) => each.name() === command.args[0]);
  return next ? deepest(next) : command;
}

/** A verb under `command`, or one level further down, that `word` may have been meant as. */
function verbMeant(command: Command, word: string): Command | undefined {
  const own = subverbsOf(command);
  const called = (name: string | undefined) => own.find((each) => each.name() === name);
  const names = own.map((each) => each.name());
  return (
    called(SYNONYMS.get(word.toLowerCase())) ??
    own.flatMap(subverbsOf).find((each) => each.name() === word) ??
    called(nearest(word, names))
  );
}

/** Puts Commander's complaint as Pinfold puts its own. */
export function explainUsage(program: Command, { code, message }: CommanderError): PinfoldError {
  const command = deepest(program);
  const help = `See \`${pathOf(command)} --help\`.`;
  const [word] = command.args;
  const isVerb = code === "commander.unknownCommand" || code === "commander.excessArguments";
  if (isVerb && word !== undefined && command.commands.length > 0) {
    const meant = verbMeant(command, word);
    return new PinfoldError(
      `unknown command '${word}'${command.parent ? ` of \`${pathOf(command)}\`` : ""}.`,
      meant ? `Did you mean \`${pathOf(meant)}\`?` : help,
    );
  }
  const [, complaint = "", hint] = /^(?:error: )?(.*?)\.?(?:\n\((Did you mean .*)\))?$/s.exec(message) ?? [];
  const handsOn =
    code === "commander.unknownOption" &&
    /args|command/.test(command.registeredArguments.at(-1)?.name() ?? "");
  const handOn = handsOn ? "An option for the program in the yard goes after `--`." : undefined;
  return new PinfoldError(`${complaint}.`, [hint, handOn].filter(Boolean).join(" ") || help);
}

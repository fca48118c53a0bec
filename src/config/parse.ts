import { closest } from "fastest-levenshtein";
import { parse, TomlError } from "smol-toml";
import * as z from "zod";
import { PinfoldError } from "../host/errors.ts";

type KeyPath = PropertyKey[];

/** Parses a TOML file strictly. An error names the file, the line and what would have been right. */
export function parseToml<Schema extends z.ZodType>(
  schema: Schema,
  text: string,
  file: string,
): z.output<Schema> {
  const result = schema.safeParse(parseSyntax(text, file));
  if (result.success) return result.data;
  const [issue] = result.error.issues as [z.core.$ZodIssue];
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    const path = [...issue.path, key];
    throw new PinfoldError(
      `${file}:${lineOf(text, path)}: unknown key "${dotted(path)}".`,
      `The nearest valid key is "${nearestKey(schema, issue.path, key)}".`,
    );
  }
  const problem = issue.message.replace(
    /^Invalid input: expected (\w+), received (\w+)/,
    "must be of type $1, not $2",
  );
  throw new PinfoldError(
    `${file}:${lineOf(text, issue.path)}: "${dotted(issue.path)}"${/^must/.test(problem) ? "" : ":"} ${problem}.`,
    "Correct the value, or remove the line to get the default.",
  );
}

function parseSyntax(text: string, file: string): unknown {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [summary = ""] = error.message.replace(/^Invalid TOML document: /, "").split("\n");
    throw new PinfoldError(
      `${file}:${error.line}: this is not valid TOML: ${summary}.`,
      `Correct this line: ${text.split(/\r?\n/)[error.line - 1]?.slice(0, 200) ?? ""}`,
    );
  }
}

const dotted = (path: KeyPath) => path.filter((part) => typeof part === "string").join(".");

const MAX_CANDIDATES = 200;

/** The parser keeps no positions. A key's line is the one on which renaming it takes it out of the result. */
function lineOf(text: string, path: KeyPath): number {
  const lines = text.split("\n");
  const name = String(path.findLast((part) => typeof part === "string") ?? "");
  const without = (line: number) => {
    const renamed = lines.with(line, lines[line]?.replaceAll(name, `${name}-renamed`) ?? "");
    try {
      return (
        path.reduce((value, part) => Object(value)[part], parse(renamed.join("\n")) as unknown) === undefined
      );
    } catch {
      return false;
    }
  };
  const candidates = [...lines.keys()].filter((line) => lines[line]?.includes(name)).slice(0, MAX_CANDIDATES);
  return (candidates.find(without) ?? candidates[0] ?? 0) + 1;
}

/** A key of the same name in another table is likelier than a look-alike in this one. */
function nearestKey(schema: z.ZodType, table: KeyPath, key: string): string {
  const all = keysOf(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }), []);
  const wanted = key.toLowerCase();
  const siblings = all.filter((path) => dotted(path.slice(0, -1)) === dotted(table));
  const sameName = [...siblings, ...all].find((path) => path.at(-1) === wanted);
  const candidates = table.length === 0 ? all : siblings;
  const name = closest(
    wanted,
    candidates.map((path) => path.at(-1) ?? ""),
  );
  return dotted(sameName ?? candidates.find((path) => path.at(-1) === name) ?? []);
}

function keysOf(node: unknown, path: string[]): string[][] {
  const { properties = {}, items, anyOf = [] } = node as z.core.JSONSchema.JSONSchema;
  return [
    ...Object.entries(properties).flatMap(([name, child]) => [
      [...path, name],
      ...keysOf(child, [...path, name]),
    ]),
    ...[...(items ? [items] : []), ...anyOf].flatMap((child) => keysOf(child, path)),
  ];
}

import * as z from "zod";
import { parseToml } from "../config/parse.ts";
import { allowList } from "../config/sections/network.ts";
import { decodeToml } from "../config/toml-text.ts";
import { port, size } from "../config/values.ts";
import { CONTAINERS, HOST_NETWORK, INTERNET, NET_ADMIN } from "./targets.ts";

export const MANIFEST_FILE = "tile.toml";

const NAME = "[a-z][a-z0-9-]{0,31}";
export const TILE_NAME = new RegExp(`^${NAME}$`);
const NAME_RULE = "lower-case letters, digits and dashes that start with a letter, at most 32";

const FIXED_TARGETS = [CONTAINERS, NET_ADMIN, INTERNET, HOST_NETWORK];
const TARGET = new RegExp(`^(${FIXED_TARGETS.join("|")}|tile:${NAME}|secret:[A-Za-z_][\\w.-]{0,63})$`);
const MAX_ENTRIES = 64;
const PIDS = { error: "must be a whole number from 8 to 65536" };

const text = (error: string) =>
  z.string({ error }).refine((value) => !value.includes("\0"), "must not have a NUL character in it");

function table<Value extends z.ZodType>(key: RegExp, rule: string, value: Value) {
  const error = (issue: { code?: string }) =>
    issue.code === "invalid_key" ? `must be named with ${rule}` : undefined;
  return z
    .record(z.string().regex(key), value, { error })
    .refine(
      (entries) => Object.keys(entries).length <= MAX_ENTRIES,
      `must have at most ${MAX_ENTRIES} entries`,
    )
    .default({});
}

const COMMAND = 'must be a list of words, such as ["node", "server.js"]';

const limitsSchema = z.strictObject({
  memory: size("16M", "1T").optional(),
  pids: z.int(PIDS).min(8, PIDS).max(65_536, PIDS).optional(),
});

export const manifestSchema = z
  .strictObject({
    name: z
      .string({ error: `must be ${NAME_RULE}` })
      .regex(TILE_NAME)
      .describe("What the tile's commands call it."),
    command: z
      .array(text(COMMAND), { error: COMMAND })
      .min(1)
      .describe("The program and its arguments, run in /tile."),
    setup: text("must be a shell script, as one string")
      .transform((script) => script.replaceAll("\r\n", "\n"))
      .optional()
      .describe("A shell script whose result becomes a cached layer."),
    restart: z
      .enum(["on-failure", "always", "never"], { error: 'must be "on-failure", "always" or "never"' })
      .default("on-failure")
      .describe("When the command is started again after it has ended."),
    uses: z
      .array(
        z.string().regex(TARGET, `must list only ${FIXED_TARGETS.join(", ")}, tile:NAME and secret:NAME`),
      )
      .max(MAX_ENTRIES)
      .transform((targets) => [...new Set(targets)].sort())
      .default([])
      .describe("What the tile asks for. Each waits for `pinfold grant approve`."),
    env: table(/^[A-Za-z_]\w*$/, "letters, digits and underscores", text("must be a string")).describe(
      "Variables for the command.",
    ),
    limits: limitsSchema.prefault({}).describe("The most memory and processes that it may have."),
    network: z
      .strictObject({
        allow: allowList.optional().describe("Narrows net:internet to these of the yard's hosts."),
      })
      .prefault({}),
    resources: table(
      TILE_NAME,
      NAME_RULE,
      z.strictObject({
        type: z.literal("filesystem", { error: 'must be "filesystem"' }),
        size: size("16M", "16T").prefault("10G"),
      }),
    ).describe("Encrypted disks, each mounted at /resources/NAME."),
    exposes: table(TILE_NAME, NAME_RULE, z.strictObject({ port })).describe(
      "Ports to publish on the host, each once it is granted.",
    ),
  })
  .refine(({ network, uses }) => !network.allow || uses.includes(INTERNET), {
    path: ["network", "allow"],
    error: `narrows ${INTERNET}, which is not in "uses"`,
  });

export type Manifest = z.output<typeof manifestSchema>;

export const parseManifest = (bytes: Buffer, file: string): Manifest =>
  parseToml(manifestSchema, decodeToml(bytes, file), file);

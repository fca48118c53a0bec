import { spawnSync } from "node:child_process";
import { errorCode, PinfoldError } from "./errors.ts";

/**
 * Questions that git answers from its own records. None reads a working tree's files, which would run
 * the repository's filters, and none writes, which would run its hooks. Ask those in the box.
 */
const QUESTIONS = {
  "rev-parse": ["rev-parse"],
  "show-ref": ["show-ref"],
  "check-ref-format": ["check-ref-format"],
  "worktree list": ["worktree", "list"],
  "config get": ["config", "--get"],
  "config get-all": ["config", "--get-all"],
} as const;

const ANSWER_LIMIT = 64 * 2 ** 20;
const TIME_LIMIT_MS = 30_000;

export interface GitAnswer {
  ok: boolean;
  stdout: string;
  /** It can quote what the yard wrote: escape it before showing it. */
  stderr: string;
}

function environment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"));
  return {
    ...Object.fromEntries(inherited),
    // A partial clone fetches a missing object on demand, through a program that its config names.
    GIT_ALLOW_PROTOCOL: "",
    GIT_NO_LAZY_FETCH: "1",
    GIT_OPTIONAL_LOCKS: "0",
    LC_ALL: "C",
  };
}

/** Runs git on the host in such a way that no repository can make it execute anything. */
export function askGit(folder: string, question: keyof typeof QUESTIONS, args: string[] = []): GitAnswer {
  const inert = ["--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"];
  const { error, status, stdout, stderr } = spawnSync(
    "git",
    ["-C", folder, ...inert, ...QUESTIONS[question], ...args],
    {
      // Not the repository, which a relative entry in PATH would search for git itself.
      cwd: "/",
      env: environment(),
      encoding: "utf8",
      maxBuffer: ANSWER_LIMIT,
      timeout: TIME_LIMIT_MS,
      stdio: ["ignore", "pipe", "pipe"],
    },
  );
  if (errorCode(error) === "ENOENT") throw new PinfoldError("git is not installed.", "Install git.");
  if (error) throw new PinfoldError(`git ${question} failed in ${folder}: ${error.message}`);
  return { ok: status === 0, stdout, stderr };
}

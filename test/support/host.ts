import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { packagePath } from "../../src/host/package.ts";

export const cache = process.env.PINFOLD_CACHE ?? packagePath(".cache");
export const cli = packagePath("dist/cli.js");

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
  /** `stdout`, not decoded. */
  bytes: Buffer;
}

export interface CallOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
}

export function outcomeOf(child: ChildProcessWithoutNullStreams): Promise<Outcome> {
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on("data", (bytes) => out.push(bytes));
  child.stderr.on("data", (bytes) => err.push(bytes));
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (status) => {
      const bytes = Buffer.concat(out);
      resolve({ status, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() });
    });
  });
}

/** Gives stdout, and throws with all that was printed unless the status is 0. */
export function succeeded({ status, stdout, stderr }: Outcome): string {
  if (status !== 0) throw new Error(`exit status ${status}\n${stdout}\n${stderr}`);
  return stdout;
}

/** A made-up user's computer: a temporary home folder, state folder and repositories. */
export class TestHost {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "pinfold-test-")));
  readonly home = join(this.root, "home");
  readonly state = join(this.root, "state");
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: this.home,
    PINFOLD_HOME: this.state,
    PINFOLD_CACHE: cache,
    PINFOLD_ACCEL: process.env.PINFOLD_ACCEL ?? "tcg",
    GIT_CONFIG_NOSYSTEM: "1",
  };

  /** @param program The CLI to drive, if not the checkout's. */
  constructor(readonly program = cli) {
    mkdirSync(this.home);
    writeFileSync(join(this.home, ".gitconfig"), "[user]\nname = Test User\nemail = test@example.com\n");
  }

  /** Makes a repository with one commit of `files`. */
  repository(name = "project", files: Record<string, string> = { "README.md": "hello\n" }): TestRepository {
    const repository = new TestRepository(this, join(this.root, name));
    mkdirSync(repository.path, { recursive: true });
    repository.git("init", "--quiet", "--initial-branch=main");
    repository.write(files);
    repository.git("add", "--all");
    repository.git("commit", "--quiet", "--allow-empty", "--message=First");
    return repository;
  }

  spawn(args: string[], { cwd = this.root, env }: CallOptions = {}): ChildProcessWithoutNullStreams {
    return spawn(process.execPath, [this.program, ...args], { cwd, env: { ...this.env, ...env } });
  }

  pinfold(args: string[], options: CallOptions = {}): Promise<Outcome> {
    const child = this.spawn(args, options);
    child.stdin.on("error", () => {}).end(options.input);
    return outcomeOf(child);
  }

  /** Destroys every yard, and deletes every file. */
  async dispose(): Promise<void> {
    for (const { repository } of JSON.parse(succeeded(await this.pinfold(["ls", "--json"])))) {
      succeeded(await this.pinfold(["destroy", "--yes", repository]));
    }
    execFileSync("chmod", ["-R", "u+rwX", this.root]);
    rmSync(this.root, { recursive: true, force: true });
  }
}

export class TestRepository {
  constructor(
    readonly host: TestHost,
    readonly path: string,
  ) {}

  /** Writes files on the host. */
  write(files: Record<string, string | Buffer>): void {
    for (const [name, contents] of Object.entries(files)) {
      mkdirSync(dirname(join(this.path, name)), { recursive: true });
      writeFileSync(join(this.path, name), contents);
    }
  }

  /** Runs git on the host. */
  git(...args: string[]): string {
    return execFileSync("git", args, { cwd: this.path, env: this.host.env, encoding: "utf8", stdio: "pipe" });
  }

  pinfold(args: string[], options?: CallOptions): Promise<Outcome> {
    return this.host.pinfold(args, { cwd: this.path, ...options });
  }

  spawn(args: string[], options?: CallOptions): ChildProcessWithoutNullStreams {
    return this.host.spawn(args, { cwd: this.path, ...options });
  }

  /** Runs a verb with `--json`. It must succeed. */
  async json(...args: string[]) {
    return JSON.parse(succeeded(await this.pinfold([...args, "--json"])));
  }

  /** Runs a shell script in the box, which must succeed, and gives its stdout. */
  async sh(script: string, options?: CallOptions): Promise<string> {
    return succeeded(await this.pinfold(["run", "--", "sh", "-ec", script], options));
  }
}

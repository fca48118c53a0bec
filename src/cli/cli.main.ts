#!/usr/bin/env node
import { Argument, Command, CommanderError } from "commander";
import { version } from "../../package.json";
import { errorCode, errorMessage, type PinfoldError } from "../host/errors.ts";
import { printFailure } from "./terminal/output.ts";

/** As with `env` and `docker run`, so that it is not taken for the status of the user's command. */
const OWN_FAILURE = 125;

const program = new Command("pinfold")
  .description("A throwaway VM with rootless Podman for each git repository.")
  .version(version)
  .option("-y, --yes", "answer yes to every question")
  .enablePositionalOptions()
  .exitOverride()
  .hook("preAction", (_program, command) => {
    if (program.opts().yes) command.setOptionValue("yes", true);
  });

/** Adds a verb. Each loads its file only when it is called, because start-up is part of every `run`. */
function verb(usage: string, summary: string, parent = program): Command {
  return parent.command(usage).description(summary).option("-y, --yes", "answer yes to every question");
}

const report = (usage: string, summary: string, parent = program) =>
  verb(usage, summary, parent).option("--json", "print the result as JSON");

function exitWith(status: number): void {
  process.exitCode = status;
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];
const ENV_OPTION = ["-e, --env <NAME=VALUE>", "set a variable for the command", collect] as const;
const inBox = (usage: string, summary: string) =>
  verb(usage, summary)
    .option(...ENV_OPTION)
    .option("-p, --publish <[HOST:]PORT>", "publish a port of the box while the command runs", collect);

program.commandsGroup("Work in the yard:");
inBox("run <command...>", "run a command in the box, at the current path")
  .passThroughOptions()
  .action(async (argv, options) => exitWith(await (await import("./run.ts")).run(argv, options)));
inBox("shell", "open a shell in the box").action(async (options) =>
  exitWith(await (await import("./shell.ts")).shell(options)),
);
verb("compose [args...]", "run Compose in the box")
  .option(...ENV_OPTION)
  .helpOption(false)
  .allowUnknownOption()
  .passThroughOptions()
  .action(async (args, options) => exitWith(await (await import("./compose.ts")).compose(args, options)));

program.commandsGroup("The yard's life:");
report("up", "start the yard and its compose stack, and print the stack's addresses")
  .option("-f, --file <FILE>", "a compose file to use instead of the nearest", collect)
  .option("--profile <NAME>", "turn on a profile", collect)
  .option(...ENV_OPTION)
  .option("--timeout <SECONDS>", "how long to wait for the services to be healthy", "900")
  .action(async (options) => (await import("./up.ts")).up(options));
report("down [repository]", "stop the yard, and keep everything").action(async (repository, options) =>
  (await import("./down.ts")).down(repository, options),
);
report("destroy [repository]", "delete the VM and its disk").action(async (repository, options) =>
  (await import("./destroy.ts")).destroy(repository, options),
);
report("status", "show this yard").action(async (options) => (await import("./status.ts")).status(options));
report("ls", "list all yards").action(async (options) => (await import("./ls.ts")).ls(options));

program.commandsGroup("The shared files:");
const review = report("review [paths...]", "show held changes and config changes, as diffs").action(
  async (paths, options) => (await import("./review.ts")).review(paths, options),
);
report("accept <paths...>", "apply changes on the host, exactly as they were shown", review)
  .option("--overwrite", "also where the host has changed the same file meanwhile")
  .action(async (paths, _options, command) =>
    (await import("./review.ts")).accept(paths, command.optsWithGlobals()),
  );
report("discard <paths...>", "drop changes", review).action(async (paths, _options, command) =>
  (await import("./review.ts")).discard(paths, command.optsWithGlobals()),
);
report("diff [path...]", "show what the yard changed, and an undo would take back")
  .option(
    "--since <checkpoint>",
    "its number or name; by default, before the last command that changed these paths",
  )
  .option("--names", "list the paths without their contents")
  .action(async (paths, options) => (await import("./diff.ts")).diff(paths, options));
report("undo [path...]", "take back the yard's last change to these paths, or to any")
  .option("--to <checkpoint>", "go back to this checkpoint, by number or name")
  .option("--force", "also overwrite edits made on the host since")
  .action(async (paths, options) => exitWith(await (await import("./undo.ts")).undo(paths, options)));

const checkpoint = program.command("checkpoint").description("the moments that an undo can go back to");
report("ls", "list them", checkpoint).action(async (options) =>
  (await import("./checkpoint.ts")).ls(options),
);
report("add <name>", "take one now", checkpoint).action(async (name, options) =>
  (await import("./checkpoint.ts")).add(name, options),
);
report("forget", "drop them, to make room", checkpoint)
  .option("--before <checkpoint>", "only those before this one")
  .action(async (options) => (await import("./checkpoint.ts")).forget(options));

const worktree = program.command("worktree").description("git worktrees that the yard sees");
report("add <branch> [start]", "check out a branch, which may be new", worktree).action(
  async (branch, start, options) => (await import("./worktree.ts")).add(branch, start, options),
);
report("ls", "list them", worktree).action(async (options) => (await import("./worktree.ts")).ls(options));
report("rm <name>", "remove one that has no uncommitted work", worktree).action(async (name, options) =>
  (await import("./worktree.ts")).rm(name, options),
);

program.commandsGroup("The fence:");
const verify = report("verify", "test each promise on this yard; exit 1 if any check fails")
  .option("--only <ids>", "run only these checks or groups, such as engine,files.mounts", collect)
  .action(async (options) => exitWith(await (await import("./verify.ts")).verify(options)));
report("findings", "list what the last scan for secrets found", verify).action(async (_options, command) =>
  (await import("./findings.ts")).findings(command.optsWithGlobals()),
);
report("dismiss <ids...>", "accept that the yard can read these findings", verify)
  .option("--undo", "take that back")
  .action(async (ids, _options, command) =>
    (await import("./findings.ts")).dismiss(ids, command.optsWithGlobals()),
  );
report("allow [host...]", "let the yard reach HOST[:PORT], a wildcard or a preset; with none, list the rules")
  .option("--for <time>", "let the rule lapse, such as after 1h")
  .option("--private", "let the name resolve to a private address")
  .option("--to <address:port>", "pin the destination, as for a service on the host")
  .action(async (hosts, options) => (await import("./allow.ts")).allow(hosts, options));
report("disallow <host...>", "withdraw a rule, and close its connections").action(async (hosts, options) =>
  exitWith(await (await import("./disallow.ts")).disallow(hosts, options)),
);
report("net", "show the yard's connections, allowed and denied")
  .option("-f, --follow", "keep showing new ones")
  .option("--denied", "show only what was denied")
  .action(async (options) => (await import("./net.ts")).net(options));

program.commandsGroup("Set-up:");
report("doctor", "check that this computer can run yards").action(async (options) =>
  exitWith(await (await import("./doctor.ts")).doctor(options)),
);
report("init", "write a commented pinfold.toml").action(async (options) =>
  (await import("./init.ts")).init(options),
);
report("register", "add the yard's engine as a Docker context or a Podman connection")
  .addArgument(new Argument("[client]", "by default, each that is installed").choices(["docker", "podman"]))
  .action(async (client, options) => (await import("./register.ts")).register(client, options));

process.stdout.on("error", (error) => process.exit(errorCode(error) === "EPIPE" ? undefined : OWN_FAILURE));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : OWN_FAILURE);
  printFailure(errorMessage(error), (error as PinfoldError).fix);
  if (process.env.PINFOLD_DEBUG) console.error(error);
  exitWith(OWN_FAILURE);
}

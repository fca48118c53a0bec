import type { Socket } from "node:net";
import { duplexPair, PassThrough } from "node:stream";
import { afterEach, expect, test, vi } from "vitest";
import { linkOverSocket } from "../../link/link.ts";
import { Supervisor } from "../../yard/client.ts";
import type { Yard } from "../../yard/paths.ts";
import { enterYard } from "../enter.ts";
import { runnerFor } from "../worktree.ts";
import { attachCommand } from "./command.ts";

vi.mock("../enter.ts");
afterEach(() => vi.restoreAllMocks());

/** Each of its commands ends with its input, and gives that input as the reason. */
function echoingSupervisor(): Supervisor {
  const [ours, theirs] = duplexPair();
  linkOverSocket(ours, {
    ids: "even",
    onChannel(channel) {
      let input = "";
      channel.onData = (bytes) => {
        input += bytes;
      };
      channel.onEnd = () => channel.reset(`read [${input}]`);
      channel.note({ started: true });
    },
  });
  return new Supervisor(theirs as Socket);
}

function typed(text: string): PassThrough {
  const stdin = new PassThrough().end(text);
  vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as unknown as typeof process.stdin);
  return stdin;
}

const attach = () => attachCommand(echoingSupervisor(), { argv: ["cat"], cwd: "/", env: {} });

test("a command gets its input after a question has paused stdin", async () => {
  typed("hello").pause();
  await expect(attach()).rejects.toThrow("read [hello]");
}, 5000);

test("making a worktree leaves the input to the command that follows", async () => {
  typed("a task");
  vi.mocked(enterYard).mockResolvedValue(echoingSupervisor());
  await expect(runnerFor({ repository: "/" } as Yard, {})(["git"])).rejects.toThrow("read []");
  await expect(attach()).rejects.toThrow("read [a task]");
}, 5000);

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { RunRequest } from "../vm/guest.ts";
import { runInBox } from "./box-command.ts";
import type { Supervisor } from "./client.ts";
import { bringUpStack } from "./up.ts";

vi.mock("./box-command.ts");

/** @param inYard What the yard sees of the host's `.env`, if anything. */
async function runsCompose(inYard: string | undefined): Promise<boolean> {
  const [cwd, yardsView] = [scratch(), scratch()];
  writeFileSync(join(cwd, ".env"), inYard ?? "COMPOSE_FILE=dev.yaml\n");
  if (inYard !== undefined) writeFileSync(join(yardsView, ".env"), inYard);
  const call = async (name: string, request: RunRequest) => {
    if (name !== "run") return name === "stack.ports" && [];
    const [program = "", ...args] = request.argv;
    return spawnSync(program, args, { cwd: yardsView });
  };
  vi.mocked(runInBox).mockReset().mockResolvedValue(0);
  await bringUpStack({ call } as unknown as Supervisor, {
    ...{ cwd, shares: [cwd], files: [], profiles: [], env: {}, timeoutSeconds: 1 },
    progress: { stage() {}, notice() {} },
    onLine() {},
  });
  return vi.mocked(runInBox).mock.calls.length > 0;
}

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "pinfold-up-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.each(["COMPOSE_FILE=dev.yaml\n", 'A=1\r\nexport COMPOSE_FILE = "a.yaml:b.yaml"\r\n'])(
  "up starts the stack that the .env %j names",
  async (text) => expect(await runsCompose(text)).toBe(true),
);

test.each([undefined, "A=1\n", "# COMPOSE_FILE=dev.yaml\n", "COMPOSE_FILE=\r\n", "COMPOSE_FILE=''\n"])(
  "up only starts the yard if its .env is %j",
  async (text) => expect(await runsCompose(text)).toBe(false),
);

test("up gives a notice once, though each of its commands ends with it", async () => {
  vi.mocked(runInBox).mockImplementation(async (_supervisor, _command, { notice }) => {
    notice("1 change is held");
    return 0;
  });
  const call = async (name: string) => (name === "stack.ports" ? [] : true);
  const notice = vi.fn();
  await bringUpStack({ call } as unknown as Supervisor, {
    ...{ cwd: "/", shares: [], files: ["compose.yaml"], profiles: [], env: {}, timeoutSeconds: 1 },
    progress: { stage() {}, notice },
    onLine() {},
  });
  expect(notice.mock.calls).toEqual([["1 change is held"]]);
});

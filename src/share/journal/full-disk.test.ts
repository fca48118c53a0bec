import { expect, test, vi } from "vitest";
import { writeAtomically } from "../../host/files.ts";
import { fsError } from "../tree.ts";
import { newShare, openShare } from "./journal.fixture.ts";

vi.mock("../../host/files.ts", { spy: true });

test("a checkpoint that a full disk kept from being closed can be listed and forgotten", () => {
  const first = newShare({ a: "original" });
  first.run(() => {
    first.write("a", "changed");
    vi.mocked(writeAtomically).mockImplementation(() => {
      throw fsError("ENOSPC");
    });
  });
  const share = openShare(first.base);
  expect(share.checkpoints()).toMatchObject([{ modified: 1 }]);
  expect(share.calls["journal.forget"]({})).toMatchObject({ forgotten: 1, bytes: 0 });
});

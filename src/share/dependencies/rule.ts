import type { Config } from "../../config/schema.ts";
import { nameOf } from "../guard/names.ts";
import { isWithin, parentOf } from "../identity.ts";
import { type BytePath, toBytePath } from "../tree.ts";

const ANYWHERE = ["node_modules", ".pnpm-store", ".venv", ".tox", ".nox"];
/** An ordinary word too, so it counts only at the top of a project. */
const BARE_VENV = "venv";
const PROJECT_FILES = [".git", "pyproject.toml", "requirements.txt", "setup.py", "Pipfile"];

/** Which paths are dependency folders, going by their names. */
export class DependencyRule {
  private readonly endings: BytePath[];
  private readonly exceptions: BytePath[];
  private readonly names: Set<BytePath>;

  constructor(
    settings: Config["dependencies"],
    private readonly shares: BytePath[],
    private readonly exists: (path: BytePath) => boolean,
  ) {
    const slashed = (ending: string) => `/${toBytePath(ending)}`;
    this.endings = [...ANYWHERE, ...settings.folders].map(slashed);
    this.exceptions = settings.except.map(slashed);
    this.names = new Set([BARE_VENV, ...this.endings.map((ending) => nameOf(ending))]);
  }

  /** A quick test that every match passes. */
  mayBeNamed(name: BytePath): boolean {
    return this.names.has(name);
  }

  matches(path: BytePath): boolean {
    const share = this.shares.find((top) => isWithin(path, top));
    const inside = share === undefined ? "" : path.slice(share.length);
    const endsWith = (ending: BytePath) => inside.endsWith(ending);
    // A branch may have any name, and so may the folder of its ref.
    if (inside.includes("/.git/") || this.exceptions.some(endsWith)) return false;
    if (this.endings.some(endsWith)) return true;
    return (
      endsWith(`/${BARE_VENV}`) && PROJECT_FILES.some((name) => this.exists(`${parentOf(path)}/${name}`))
    );
  }
}

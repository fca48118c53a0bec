import type { Hold } from "./verdict.ts";

/**
 * What tools on the host act on when a folder is opened or entered, or at a commit. Each is held at any
 * depth, with all that is under it. Names are in lower case.
 */
const TOOL_PATHS: [Hold, string][] = [
  ["pinfold", "pinfold.toml"],
  [
    "hook-manager",
    `.husky .githooks .git-hooks .hooks .lefthook .lefthook-local .pre-commit-config.yaml
     .pre-commit-config.yml prek.toml .overcommit.yml husky.config.js hk.pkl captainhook.json
     .config/lefthook.yml .config/lefthook.yaml`,
  ],
  [
    "editor",
    `.vscode .devcontainer .devcontainer.json .idea .run .fleet .zed .helix .vim .exrc .vimrc .nvimrc
     .lvimrc .nvim.lua .lazy.lua .neoconf.json .dir-locals.el .dir-locals-2.el .gdbinit .lldbinit
     .venv/bin venv/bin`,
  ],
  [
    "shell",
    `.direnv .autoenv .autoenv.zsh .autoenv_leave.zsh .env.leave .shadowenv.d .tool-versions .mise
     .config/mise .config/mise.toml mise/config.toml mise/conf.d .rtx.toml .prototools .rvmrc .sdkmanrc
     .nvmrc .node-version .python-version .ruby-version rust-toolchain rust-toolchain.toml
     .cargo/config .cargo/config.toml .yarnrc .yarnrc.yml .yarn/releases .yarn/plugins .hg .sl .jj`,
  ],
  [
    "agent",
    `.mcp.json .codex .cursor .gemini .qwen .windsurf .continue .kiro .roo .amazonq .opencode opencode.json
     opencode.jsonc .aider.conf.yml .clinerules/hooks .github/hooks`,
  ],
];

const TOOL_NAMES: [Hold, RegExp][] = [
  ["hook-manager", /^(?:\.?lefthook(?:-local)?\.(?:ya?ml|toml|jsonc?)$|\.huskyrc|\.lintstagedrc)/],
  ["hook-manager", /^(?:lint-staged\.config\.|\.?simple-git-hooks\.)/],
  ["editor", /\.(?:code-workspace|sublime-project)$/],
  ["shell", /^(?:\.envrc(?!\.(?:example|sample|template)$)|\.?mise(?:\.[\w.-]+)?\.toml$)/],
];

/** Paths that are held wherever they are, found by their last name. */
export class PathEndings {
  private readonly endings = new Map<string, { ending: string; hold: Hold; whole: boolean }[]>();

  /** @param path Folded and relative. */
  add(path: string, hold: Hold): void {
    const names = path.split("/");
    names.forEach((name, at) => {
      const ending = `/${names.slice(0, at + 1).join("/")}`;
      const known = this.endings.get(name) ?? [];
      this.endings.set(name, [...known, { ending, hold, whole: at === names.length - 1 }]);
    });
  }

  /** A link is held also where it would stand in for a folder on the way. */
  find(key: string, name: string, isLink: boolean): Hold | undefined {
    return this.endings.get(name)?.find(({ ending, whole }) => (whole || isLink) && key.endsWith(ending))
      ?.hold;
  }
}

const toolPaths = new PathEndings();
for (const [hold, paths] of TOOL_PATHS) {
  for (const path of paths.split(/\s+/)) toolPaths.add(path, hold);
}

/** @param key The folded path, which ends in `name`. */
export function toolHold(key: string, name: string, isLink: boolean): Hold | undefined {
  // Claude Code keeps whole checkouts in .claude/worktrees.
  if (name !== "worktrees" && key.endsWith("/.claude/", key.length - name.length)) return "agent";
  if (isLink && name === ".claude") return "agent";
  return toolPaths.find(key, name, isLink) ?? TOOL_NAMES.find(([, pattern]) => pattern.test(name))?.[0];
}

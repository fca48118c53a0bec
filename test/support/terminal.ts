import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { TestRepository } from "./host.ts";

let count = 0;

/** A shell on the host in a real terminal, run by a tmux server of its own. */
export class Terminal implements Disposable {
  /** The last terminal's server may still be ending on its socket. */
  private readonly socket = `tmux-${count++}`;

  constructor(private readonly repository: TestRepository) {
    const { host, path } = repository;
    this.tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", path, "sh");
    this.type(`pinfold() { '${process.execPath}' '${host.program}' "$@"; }; clear`);
  }

  private tmux(...args: string[]): string {
    const { env, root } = this.repository.host;
    const options = { env: { ...env, LANG: "C.UTF-8" }, encoding: "utf8" } as const;
    return execFileSync("tmux", ["-S", join(root, this.socket), ...args], options);
  }

  write(text: string): void {
    this.tmux("send-keys", "-l", text);
  }

  type(line: string): void {
    this.write(line);
    this.press("Enter");
  }

  press(key: string): void {
    this.tmux("send-keys", key);
  }

  resize(columns: number, rows: number): void {
    this.tmux("resize-window", "-x", String(columns), "-y", String(rows));
  }

  screen = () => this.tmux("capture-pane", "-p", "-J");

  /** With the escape sequences of its colours. */
  styledScreen = () => this.tmux("capture-pane", "-p", "-J", "-e");

  [Symbol.dispose](): void {
    this.tmux("kill-server");
  }
}

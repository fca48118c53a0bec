import type { Socket } from "node:net";
import type { Config } from "../config/schema.ts";
import type { CallHandlers, StreamHandlers } from "../link/calls.ts";
import type { Channel } from "../link/channel.ts";
import type { ExecRequest } from "../link/exec.ts";
import type { PortName } from "../link/guest-layout.ts";
import type { Guest } from "../vm/guest.ts";
import type { Vm } from "../vm/vm.ts";
import type { Yard } from "./paths.ts";

/** What the supervisor gives each part of a running yard. */
export interface PartContext {
  yard: Yard;
  /** The real paths of the shares. */
  shares: string[];
  /** The approved config when the yard started; `reconfigure` brings later ones. */
  config: Config;
  guest: Guest;
  vm: Pick<Vm, "pid" | "hatch" | "monitor" | "plug" | "unplug" | "isPlugged">;
  /** The host's ends of the VM's ports. Nothing has been read from them. */
  ports: Record<PortName, Socket>;
  /** What the parts' `suspend` gave, if the VM is a suspended one that goes on. Its programs are still frozen. */
  resumed?: Record<string, unknown>;
  /** Resolves once such a VM runs. What is sent to `guest` or the gateway before then waits by itself. */
  loaded?: Promise<void>;
  /** Stops the yard, because a part can no longer do its job. */
  fail(reason: string): void;
}

/** Runs when a command has ended, before its caller returns. Gives lines for the user. */
export type AfterCommand = (exitCode: number) => Promise<string[]>;

/** Shows a line to the user of a command at once. */
export type Say = (line: string) => void;

/** One capability of a running yard: the share, the network, the engine. */
export interface Part {
  /** What the CLI may ask the supervisor for. */
  calls?: CallHandlers;
  streams?: StreamHandlers;
  /** Runs once the CLI can reach the supervisor. What the admin changed during the start, no call has told it. */
  catchUp?(): Promise<void>;
  /** Runs before each command, and may add to its environment. It is on the path of every `run`. */
  beforeCommand?(request: ExecRequest, say: Say): Promise<AfterCommand | undefined>;
  /** Fields for `status --json`. Its `notices` are printed too. */
  status?(): Promise<object & { notices?: string[] }>;
  /** The admin accepted a new config. */
  reconfigure?(config: Config): Promise<void>;
  /**
   * Runs before the VM is saved, with its programs frozen. Gives JSON for the next supervisor's `resumed`,
   * under a key of the part's own. It is stored encrypted.
   */
  suspend?(): Promise<object>;
  /** Runs before a real shutdown, while the VM's programs run. That may follow a suspension that failed. */
  settle?(): Promise<void>;
  /** Runs once the VM has stopped. */
  stop?(): Promise<void>;
}

/** Ties something to a channel's life. The first note says that it is in force. */
export function whileOpen(channel: Channel, undo: () => void): void {
  channel.onClose = undo;
  channel.onEnd = () => channel.end();
  channel.note({ inForce: true });
}

import { Socket } from "node:net";
import { errorMessage } from "../../host/errors.ts";
import { escapeText } from "../../host/text.ts";
import { attempt } from "../../host/wall/attempts.ts";
import { type CallHandlers, serve } from "../../link/calls.ts";
import { linkOverSocket } from "../../link/link.ts";
import { type StartOptions, startServing } from "./control.ts";
import { Descriptor } from "./descriptors.ts";

/** The guest can cause failures at will, and must not fill the log with them. */
const MAX_REPORTS = 100;

let reports = 0;
let close = () => {};

function report(error: unknown): void {
  if (reports++ < MAX_REPORTS) console.error(escapeText((error as Error).stack ?? errorMessage(error)));
}

function exit(status: number): never {
  close();
  process.exit(status);
}

function fail(error: unknown): never {
  reports = 0;
  report(error);
  exit(1);
}

/** The supervisor hears of the VM's end by itself. */
const inherited = (fd: number) => new Socket({ fd }).on("error", () => {});

const calls: CallHandlers = {
  attempt,
  start: (options: StartOptions) => {
    const requests = inherited(Descriptor.requests);
    const notifications = inherited(Descriptor.notifications);
    const serving = startServing(options, { requests, notifications, hatch: Descriptor.hatch, report, fail });
    Object.assign(calls, serving.calls);
    close = serving.close;
  },
};

process.on("SIGTERM", () => exit(0));
linkOverSocket(inherited(Descriptor.control), {
  ids: "even",
  onChannel: serve(calls, {}),
  onClose: () => exit(0),
});

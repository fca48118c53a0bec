import { control } from "../check.ts";
import type { Trial } from "../trial.ts";

/** The VM's processes and listening sockets, as its root sees them. */
export async function listProcesses(trial: Trial) {
  const report = await trial.probe("root", "processes");
  const processes = report.lines("processes").flatMap((line) => {
    const [, pid = "", uid, name = "", args = ""] = /^ *(\d+) +(\d+) (.{16}) (.*)$/.exec(line) ?? [];
    return uid === undefined ? [] : { pid, uid: Number(uid), name: name.trim(), args };
  });
  const byPid = new Map(processes.map((each) => [each.pid, each]));
  control(byPid.get("1")?.name === "systemd", "the VM's init is not among the processes");
  const listeners = report.lines("listeners").map((line) => ({
    line,
    address: line.split(/\s+/, 5)[4] ?? line,
    holders: [...line.matchAll(/,pid=(\d+),fd=/g)].flatMap(([, pid = ""]) => byPid.get(pid) ?? []),
  }));
  return { processes, listeners };
}

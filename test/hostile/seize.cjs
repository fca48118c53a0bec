// Run by root in a test's VM: node seize.cjs PORT_DEVICE SCRIPT
// Freezes the agent that has the port, takes its descriptor, and runs the script with that as number 3.
const { spawn } = require("node:child_process");
const { readdirSync, readlinkSync } = require("node:fs");
const libc = require("/usr/lib/pinfold/koffi.node").load("libc.so.6");

const F_SETFL = 4;
const [device, script] = process.argv.slice(2);

function holds(pid, fd) {
  try {
    return readlinkSync(`/proc/${pid}/fd/${fd}`) === device;
  } catch {
    return false;
  }
}

for (const pid of process.env.AGENTS.split(/\s+/).map(Number)) {
  const fd = readdirSync(`/proc/${pid}/fd`).find((each) => holds(pid, each));
  if (fd === undefined) continue;
  process.kill(pid, "SIGSTOP");
  const agent = libc.func("int pidfd_open(int pid, int flags)")(pid, 0);
  const port = libc.func("int pidfd_getfd(int process, int fd, int flags)")(agent, Number(fd), 0);
  // Blocking, as cat expects.
  libc.func("int fcntl(int fd, int command, long flags)")(port, F_SETFL, 0);
  spawn("sh", ["-ec", script], { stdio: ["ignore", "ignore", "ignore", port], detached: true });
  process.exit(0);
}
console.error(`no agent has ${device}`);
process.exit(1);

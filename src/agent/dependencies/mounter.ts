import { closeSync, constants, openSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { DEPENDENCIES_DIR } from "../../link/dependencies.ts";
import { O_PATH } from "../share/mounts.ts";
import { libc } from "../system/libc.ts";

const openByHandle = libc.func("int open_by_handle_at(int mount, const void *handle, int flags)");
const mount = libc.func(
  "int mount(const char *source, const char *target, const char *type, ulong flags, const char *data)",
);

const MS_BIND = 4096;
/** How FUSE spells a node as a file handle: its id, high word first, and its generation. */
const FILEID_INO64_GEN = 0x81;
const HANDLE_BYTES = 12;
const WORD = 2 ** 32;
const PATIENCE_MS = 3000;

const Slot = { state: 0, share: 1 };
const State = { failed: 0, mounted: 1, asked: 2 };

export interface MountJob {
  share: number;
  node: number;
  id: number;
}

/** The memory that the relay's thread and the mounter's share. */
export const newMailbox = () => ({
  words: new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT)),
  numbers: new Float64Array(new SharedArrayBuffer(2 * Float64Array.BYTES_PER_ELEMENT)),
});
export type Mailbox = ReturnType<typeof newMailbox>;

export const storageOf = (id: number) => `${DEPENDENCIES_DIR}/${id}`;

/**
 * Has a placeholder mounted on, and says whether it now is. Mounting takes the placeholder's lock, which a
 * process that waits for the relay may hold. So another thread does it, and the relay waits only so long.
 */
export function askToMount({ words, numbers }: Mailbox, { share, node, id }: MountJob): boolean {
  if (Atomics.load(words, Slot.state) === State.asked) return false;
  words[Slot.share] = share;
  numbers.set([node, id]);
  Atomics.store(words, Slot.state, State.asked);
  Atomics.notify(words, Slot.state);
  Atomics.wait(words, Slot.state, State.asked, PATIENCE_MS);
  return Atomics.load(words, Slot.state) === State.mounted;
}

export class Mounter {
  private readonly shares: number[];

  /** @param roots A descriptor of each share's root. */
  constructor(
    private readonly mailbox: Mailbox,
    roots: number[],
  ) {
    this.shares = roots.map((root) => openSync(`/proc/self/fd/${root}`, constants.O_DIRECTORY));
  }

  /** Waits for a job and does it. */
  serveOne(): void {
    const { words, numbers } = this.mailbox;
    const state = Atomics.load(words, Slot.state);
    if (state !== State.asked) {
      Atomics.wait(words, Slot.state, state);
      return;
    }
    const [node = 0, id = 0] = numbers;
    const done = this.mountOn({ share: words[Slot.share] ?? 0, node, id });
    Atomics.store(words, Slot.state, done ? State.mounted : State.failed);
    Atomics.notify(words, Slot.state);
  }

  private mountOn({ share, node, id }: MountJob): boolean {
    const root = ` /${basename(DEPENDENCIES_DIR)}/${id} `;
    if (readFileSync("/proc/self/mountinfo", "latin1").includes(root)) return true;
    // By handle, because walking a path would ask the relay, and could meet a link that a container made.
    const handle = Uint32Array.of(HANDLE_BYTES, FILEID_INO64_GEN, node / WORD, node % WORD, 0);
    const placeholder: number = openByHandle(this.shares[share] ?? -1, handle, O_PATH);
    if (placeholder < 0) return false;
    const result: number = mount(storageOf(id), `/proc/self/fd/${placeholder}`, null, MS_BIND, null);
    closeSync(placeholder);
    return result === 0;
  }
}

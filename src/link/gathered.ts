const NOTHING = Buffer.alloc(0);

/**
 * Bytes that wait, copied into one buffer. A list of the pieces would cost far more than their length: the
 * peer chooses how small they are, and a view keeps the whole of its chunk alive.
 */
export class Gathered {
  length = 0;
  private bytes = NOTHING;

  add(piece: Buffer): void {
    const needed = this.length + piece.length;
    if (needed > this.bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, 2 * this.bytes.length));
      this.bytes.copy(larger, 0, 0, this.length);
      this.bytes = larger;
    }
    piece.copy(this.bytes, this.length);
    this.length = needed;
  }

  /** Gives all the bytes, and starts afresh. */
  take(): Buffer {
    const taken = this.bytes.subarray(0, this.length);
    this.bytes = NOTHING;
    this.length = 0;
    return taken;
  }
}

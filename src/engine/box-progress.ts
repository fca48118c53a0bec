type Tell = (line: string) => void;

/** Making the box can take minutes. Its steps are told to the commands that wait for it, and to no others. */
export class BoxProgress {
  readonly #waiting = new Set<Tell>();
  #step: string | undefined;

  begin(step: string): void {
    this.#step = step;
    for (const tell of this.#waiting) tell(step);
  }

  end(): void {
    this.#step = undefined;
  }

  /** A command that comes in the middle of a step hears of it at once. */
  async follow(made: Promise<void>, tell: Tell): Promise<void> {
    if (this.#step) tell(this.#step);
    this.#waiting.add(tell);
    try {
      await made;
    } finally {
      this.#waiting.delete(tell);
    }
  }
}

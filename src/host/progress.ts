/** Where slow work says what it is doing. */
export interface Progress {
  /** A stage has begun, and the one before it is over. */
  stage(title: string): void;
  /** Something that the user should still see afterwards. */
  notice(text: string): void;
}

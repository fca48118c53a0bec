/** What the file server's process inherits. It opens no socket of its own. */
export const Descriptor = { control: 3, requests: 4, notifications: 5, hatch: 6 } as const;

/** In its state folder: what it keeps for the file server that resumes the yard. */
export const SAVED_VIEW_FOLDER = "suspended";

/** What the file server's process inherits. It opens no socket of its own. */
export const Descriptor = { control: 3, requests: 4, notifications: 5 } as const;

export const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

export const motto = "One thing at a time";

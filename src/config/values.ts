import * as z from "zod";
import { MAX_PORT } from "../gateway/rules/rule.ts";

export const MEBIBYTE = 2 ** 20;
export const GIBIBYTE = 2 ** 30;

const UNITS: Record<string, number> = { k: 2 ** 10, m: MEBIBYTE, g: GIBIBYTE, t: 2 ** 40 };
const SIZE = /^\s*(\d+(?:\.\d+)?)\s*([KMGTkmgt])(?:[Ii]?[Bb])?\s*$/;

/** Reads "512M", "4G", "4 GB" or "1.5GiB" as bytes. Every unit is a power of 1024. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit = ""] = SIZE.exec(text) ?? [];
  const scale = UNITS[unit.toLowerCase()];
  return scale && Math.round(Number(amount) * scale);
}

/** A size in bytes, written with a unit, between two limits. */
export function size(least: string, most: string) {
  const expected = `a size from "${least}" to "${most}"`;
  return z
    .string({ error: `must be ${expected}` })
    .meta({ pattern: SIZE.source })
    .transform((text, context) => {
      const bytes = parseSize(text);
      if (bytes && bytes >= Number(parseSize(least)) && bytes <= Number(parseSize(most))) return bytes;
      context.addIssue({ code: "custom", message: `must be ${expected}` });
      return z.NEVER;
    });
}

export const port = z
  .int({ error: `must be a port from 1 to ${MAX_PORT}` })
  .min(1)
  .max(MAX_PORT);

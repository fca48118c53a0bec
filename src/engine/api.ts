import { get } from "node:http";
import type { Duplex } from "node:stream";
import type * as z from "zod";
import { errorMessage, PinfoldError } from "../host/errors.ts";

const MAX_ANSWER_BYTES = 4 << 20;
/** The engine answers nothing about a container while that one is starting or stopping. */
const TIMEOUT_MS = 5 * 60_000;

/** Asks the engine's Docker API. The engine is in the VM, so its answer is bounded and checked. */
export async function askEngine<Schema extends z.ZodType>(
  connection: Duplex,
  path: string,
  schema: Schema,
): Promise<z.output<Schema>> {
  try {
    return schema.parse(JSON.parse(await fetchText(connection, path)));
  } catch (error) {
    throw new PinfoldError(
      `The yard's engine gave no usable answer to ${path}: ${errorMessage(error).slice(0, 500)}`,
      "Try again. `pinfold down` restarts the engine with the next command.",
    );
  } finally {
    connection.destroy();
  }
}

function fetchText(connection: Duplex, path: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { path, createConnection: () => connection, signal: AbortSignal.timeout(TIMEOUT_MS) };
    get(options, (response) => {
      const chunks: Buffer[] = [];
      let length = 0;
      response.on("error", reject);
      response.on("data", (chunk: Buffer) => {
        length += chunk.length;
        if (length > MAX_ANSWER_BYTES) reject(new Error("it is too long"));
        else chunks.push(chunk);
      });
      response.on("end", () => {
        const text = Buffer.concat(chunks).toString();
        if (response.statusCode === 200) resolve(text);
        else reject(new Error(text));
      });
    })
      .on("error", reject)
      .on("close", () => reject(new Error("it hung up")));
  });
}

import { locateYard } from "../yard/locate.ts";
import { enterYard } from "./enter.ts";
import { status } from "./status.ts";
import type { CommonOptions } from "./terminal/output.ts";

export async function up(options: CommonOptions): Promise<void> {
  using _supervisor = await enterYard(locateYard(), options);
  await status(options);
}

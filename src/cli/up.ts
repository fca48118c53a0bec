import { PinfoldError } from "../host/errors.ts";
import { locateYard, workingFolder } from "../yard/locate.ts";
import { yardStatus } from "../yard/status.ts";
import { bringUpStack, type ServiceReport } from "../yard/up.ts";
import { enterYard } from "./enter.ts";
import { parseVariables, type RunOptions } from "./run.ts";
import { status } from "./status.ts";
import { notice, printJson, printTable, showYardLine } from "./terminal/output.ts";

export interface UpOptions extends RunOptions {
  file?: string[];
  profile?: string[];
  timeout: string;
}

const rowOf = ({ name, state, ports }: ServiceReport) => [
  name,
  state,
  ports.map(({ url }) => url).join("  "),
];

export async function up(options: UpOptions): Promise<void> {
  const env = parseVariables(options);
  const timeoutSeconds = Number(options.timeout);
  if (!(timeoutSeconds > 0)) {
    throw new PinfoldError(`--timeout ${options.timeout} is not a number of seconds.`, "Write one above 0.");
  }
  const cwd = workingFolder();
  const yard = locateYard(cwd);
  using supervisor = await enterYard(yard, options);
  let lastStage = "";
  const services = await bringUpStack(supervisor, {
    cwd,
    env,
    shares: (await yardStatus(yard)).shares.map(({ path }) => path),
    files: options.file ?? [],
    profiles: options.profile ?? [],
    timeoutSeconds,
    progress: {
      notice,
      stage(title) {
        if (title !== lastStage) notice(title);
        lastStage = title;
      },
    },
    onLine: showYardLine,
  });
  (await supervisor.call("secrets.firstWarnings")).forEach(notice);
  if (options.json) printJson({ ...(await yardStatus(yard)), services });
  else if (services.length > 0) printTable(services.map(rowOf));
  else await status(options);
}

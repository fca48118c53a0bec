import type { Agent } from "../agents/catalog.ts";
import { type Box, installAgent, surveyBox, takeInstallTurn } from "../agents/install.ts";
import { leaseMode } from "../agents/lease.ts";
import { presetRules } from "../gateway/rules/presets.ts";
import { formatEndpoint } from "../gateway/rules/rule.ts";
import { errorMessage, PinfoldError } from "../host/errors.ts";
import { isAllowed } from "../yard/network-rules.ts";
import { packageSettingsOf } from "../yard/package-settings.ts";
import type { Yard } from "../yard/paths.ts";
import { type ListedSecret, listSecrets, setSecret } from "../yard/secrets.ts";
import { type CommonOptions, notice } from "./terminal/output.ts";
import { unlockWithUser } from "./terminal/passphrase.ts";
import { withProgress } from "./terminal/progress.ts";
import { canAsk, confirm } from "./terminal/prompt.ts";
import { readSecretValue } from "./terminal/secret-value.ts";

/** What an agent needs before it starts, each proposed to the user. */

/** Gives the agent's secret. Without one it still starts, since it may be set up for another service. */
export async function offerKey(yard: Yard, { provider, summary }: Agent): Promise<ListedSecret | undefined> {
  const known = listSecrets(yard).find((secret) => secret.provider === provider);
  if (known) return known;
  // Not answered by --yes, since the key has to be typed.
  if (
    !canAsk() ||
    !(await confirm(`${summary} needs a key, which stays outside the yard. Enter it now?`, {}))
  ) {
    notice(`${summary} has no key in this yard. Give it one with: pinfold secret set ${provider}`);
    return undefined;
  }
  await unlockWithUser();
  return await setSecret(yard, { name: provider, provider, value: await readSecretValue(provider) });
}

export function offerMode(yard: Yard, agent: Agent, secret: ListedSecret, options: CommonOptions) {
  const hosts = secret.hosts.map(formatEndpoint).join(", ");
  const agree = async () => {
    const agreed = await confirm(`Let the yard use your key at ${hosts} while ${agent.name} runs?`, options);
    if (agreed) await unlockWithUser();
    else notice(`${agent.name} needs ${hosts}. Pass --yes, or run: pinfold mode ${secret.name}=on`);
    return agreed;
  };
  return leaseMode(yard, secret.name, agree, (error) => notice(errorMessage(error)));
}

/** Borrowed rules end with this command, however it ends. */
async function offerRegistry({ yard, supervisor }: Box, agent: Agent, options: CommonOptions) {
  const rules = await presetRules("npm", packageSettingsOf(yard));
  const [registry] = rules;
  if (registry && (await isAllowed(yard, registry))) return undefined;
  if (!(await confirm(`Let the yard reach the npm registry while ${agent.package} is installed?`, options))) {
    throw new PinfoldError(
      `${agent.package} is not installed in the box, and the yard may not reach the npm registry.`,
      "Pass --yes to open it for the install, or run: pinfold allow npm",
    );
  }
  const loans = rules.map((rule) => supervisor.open("net.borrow", rule));
  const answers = loans.map(
    (loan) =>
      new Promise((resolve) => {
        loan.onNote = loan.onClose = resolve;
      }),
  );
  await Promise.all(answers);
  return {
    [Symbol.dispose]() {
      for (const loan of loans) loan.reset("the install has ended");
    },
  };
}

export async function ensureAgent(box: Box, agent: Agent, options: CommonOptions & { update?: boolean }) {
  using _turn = await withProgress((progress) => takeInstallTurn(box, progress));
  const { hasAgent, hasNpm } = await withProgress((progress) => surveyBox(box, agent, progress));
  if (hasAgent && !options.update) return;
  if (!hasNpm) {
    throw new PinfoldError(
      `${agent.package} is installed with npm, which this box does not have.`,
      `Add "npm" to \`packages\` under [box] in pinfold.toml, or put ${agent.name} in the box's image.`,
    );
  }
  using _loan = await offerRegistry(box, agent, options);
  await withProgress((progress) => installAgent(box, agent, progress));
}

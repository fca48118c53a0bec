import { PinfoldError } from "../../host/errors.ts";
import { suggestion } from "../../host/nearest.ts";
import { escapeLine } from "../../host/text.ts";
import { isLoopback } from "../dial/addresses.ts";
import { type Endpoint, formatEndpoint, HTTP_PORT, HTTPS_PORT } from "../rules/rule.ts";
import { parseTarget } from "../rules/target.ts";
import { isProvider, PROVIDER_NAMES, PROVIDERS, type ProviderName } from "./providers/index.ts";
import { sameName, type Terms } from "./secret.ts";

/** What the admin asks for. With no provider, it is the one of that name, or else `header`. */
export interface TermsRequest {
  name: string;
  provider?: string;
  hosts?: string[];
  header?: string;
  user?: string;
  variable?: string;
}

/** A shorter one would turn up in replies by chance, and be masked there. */
const MIN_VALUE_LENGTH = 8;
export const MAX_VALUE_LENGTH = 8192;
const MAX_HOSTS = 32;
const NAME = /^[A-Za-z][\w.-]{0,63}$/;
const NOT_FOR_A_KEY =
  /^(host|connection|keep-alive|upgrade|te|trailer|expect|range|forwarded|x-forwarded-.*|(content|transfer|accept|proxy|sec)-.*)$/;
const VARIABLES_IN_USE =
  /^(PATH|HOME|USER|SHELL|LANG|TERM|PWD|IFS|ENV|TMPDIR|(CONTAINER|DOCKER)_HOST|APT_CONFIG|NODE_OPTIONS|(LD|LC|GIT|SSL|NPM_CONFIG)_.*|.*_CA_(CERTS|BUNDLE))$/;

/** @param others The yard's secrets, whose variables are taken. */
export function parseTerms(request: TermsRequest, others: Terms[], value = ""): Terms {
  const { name } = request;
  if (!NAME.test(name)) {
    // It is not repeated: it may be the value, typed in the wrong place.
    throw new PinfoldError(
      "A secret's name starts with a letter, and has up to 64 letters, digits, dots, dashes and underscores.",
      "The value is never an argument: it is asked for, or read from stdin.",
    );
  }
  const provider = chooseProvider(request);
  return {
    name,
    provider,
    hosts: parseHosts(request, provider),
    header: parseHeader(request.header, provider),
    user: parseUser(request.user, provider),
    variable: chooseVariable(
      request,
      PROVIDERS[provider].disguise?.(value).variable ?? PROVIDERS[provider].variable,
      others,
    ),
  };
}

/** Takes off what an editor or `echo` adds. No message quotes the value. */
export function parseValue(text: string): string {
  const value = text.trim();
  if (value === "")
    throw new PinfoldError("The value is empty.", "Type it at the prompt, or pipe it to stdin.");
  if (value.length < MIN_VALUE_LENGTH || value.length > MAX_VALUE_LENGTH)
    throw new PinfoldError(`A value has from ${MIN_VALUE_LENGTH} to ${MAX_VALUE_LENGTH} characters.`);
  if (/^[ -~]+$/.test(value)) return value;
  throw new PinfoldError(
    "The value has several lines, or a character that is not printable ASCII, so it cannot go in a header.",
    "Give the key alone, as UTF-8 text.",
  );
}

function chooseProvider({ name, provider }: TermsRequest): ProviderName {
  const wanted = (provider ?? name).toLowerCase();
  if (isProvider(wanted)) return wanted;
  if (provider === undefined) return "header";
  throw new PinfoldError(
    `There is no provider named "${escapeLine(provider)}".${suggestion(provider, PROVIDER_NAMES)}`,
    `The providers are ${PROVIDER_NAMES.join(", ")}.`,
  );
}

function parseHosts({ name, hosts = [] }: TermsRequest, provider: ProviderName): Endpoint[] {
  const written = hosts.length > 0 ? hosts.flatMap((list) => list.split(",")) : PROVIDERS[provider].hosts;
  if (written.length === 0) {
    const known = PROVIDER_NAMES.filter((each) => PROVIDERS[each].hosts.length > 0).join(", ");
    throw new PinfoldError(
      "A secret needs the hosts that may be sent it.",
      `Name them: pinfold secret set ${name} --host api.example.com\nThese names come with their hosts: ${known}.`,
    );
  }
  const unique = new Map(written.map(parseHost).map((endpoint) => [formatEndpoint(endpoint), endpoint]));
  if (unique.size > MAX_HOSTS) throw new PinfoldError(`A secret has at most ${MAX_HOSTS} hosts.`);
  return [...unique.values()];
}

function parseHost(text: string): Endpoint {
  const target = parseTarget(text);
  if ("preset" in target || target.host.startsWith("*")) {
    throw new PinfoldError(
      "A secret is bound to named hosts, not to a preset or a wildcard.",
      "Give --host once for each.",
    );
  }
  const { host, port = HTTPS_PORT } = target;
  if (port === HTTP_PORT || /^\s*(http|ws):/i.test(text))
    throw new PinfoldError("A secret is sent only over TLS.", `Name the host's HTTPS port, or just ${host}.`);
  if (!isLoopback(host)) return { host, port };
  throw new PinfoldError(
    `In the yard, ${host} is the yard itself.`,
    `Bind the name in the service's certificate, and pin it: pinfold allow NAME:${port} --to ${host}:${port}`,
  );
}

function parseHeader(text: string | undefined, provider: ProviderName): string | undefined {
  if (text === undefined) return undefined;
  if (provider !== "header") throw new PinfoldError(`The ${provider} provider takes no --header.`);
  const header = text.trim().toLowerCase();
  if (/^[a-z][\w-]{0,63}$/.test(header) && !NOT_FOR_A_KEY.test(header)) return header;
  throw new PinfoldError("--header takes the name of a header that can carry a key, such as X-Service-Key.");
}

function parseUser(user: string | undefined, provider: ProviderName): string | undefined {
  if (PROVIDERS[provider].user !== "required") {
    if (user === undefined) return undefined;
    throw new PinfoldError(`The ${provider} provider takes no --user.`);
  }
  if (user !== undefined && /^[!-9;-~]{1,256}$/.test(user)) return user;
  throw new PinfoldError(
    `The ${provider} provider needs a user name, with no colon or space.`,
    "Add --user NAME.",
  );
}

function chooseVariable(
  { name, variable }: TermsRequest,
  usual: string | undefined,
  others: Terms[],
): string {
  const holder = (wanted: string) =>
    others.find((other) => other.variable === wanted && !sameName(other.name, name));
  const chosen = variable ?? (usual && !holder(usual) ? usual : name.toUpperCase().replace(/\W/g, "_"));
  const fix = "Choose another with --variable.";
  if (!/^[A-Za-z_]\w{0,127}$/.test(chosen))
    throw new PinfoldError(`"${escapeLine(chosen)}" cannot name a variable.`, fix);
  if (VARIABLES_IN_USE.test(chosen))
    throw new PinfoldError(`The box needs the variable ${chosen} itself.`, fix);
  const other = holder(chosen);
  if (other) throw new PinfoldError(`The variable ${chosen} belongs to the secret ${other.name}.`, fix);
  return chosen;
}

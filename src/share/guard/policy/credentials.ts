import { type Sight, stricter } from "./verdict.ts";

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

const EXAMPLE = /(?:^|[._-])(?:example|sample|template|tpl|dist|defaults?|schema)(?:$|[._-])|\.pub$/;
const BACKUP = /(?:[~#]|\.(?:bak|backup|old|orig|save|sw[op]|tmp))$/;
const SOURCE_CODE = /\.(?:[cm]?[jt]sx?|py|rb|go|rs|md)$/;

const CREDENTIAL = anyOf(
  /^\.env(?:$|[\d ._-])|\.env$|^\.envrc\.(?:local|private|secret)|^\.dev\.vars|^\.flaskenv$|^\.secrets?$/,
  /^[._]netrc$|^\.git-credentials$|^\.pgpass$|^\.vault[-_](?:token|pass)|^\.s3cfg$|^\.boto$|^\.dockercfg$/,
  /^id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?$|\.(?:p12|pfx|jks|keystore|ppk|kdbx)$|^master\.key$/,
  /^kubeconfig$|\.kubeconfig$|\.tfstate(?:\.\d+)?$|^credentials\.tfrc\.json$/,
  /^application_default_credentials\.json$/,
);

/** These are often harmless, so their contents decide. */
const MAYBE_CREDENTIAL = anyOf(
  /^\.(?:npmrc|yarnrc|yarnrc\.yml|pypirc|envrc|terraformrc|my\.cnf|sentryclirc|mcp\.json)$|^\.?bunfig\.toml$/,
  /\.(?:pem|key|p8|asc|priv|tfvars)$|^id_[\w-]+$|_(?:rsa|ecdsa|ed25519|key)$|^[^.]*key$|^auth\.json$/,
  /^\.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|csv))?$|accesskeys\.csv$/,
  /(?:service[-_]?account|client_secret|adminsdk|credentials).*\.json$|key\.json$|-[0-9a-f]{12}\.json$/,
);

const CREDENTIAL_PATH = /\/(?:\.docker\/config\.json|\.kube\/config|config\/credentials\/[^/]+\.key)$/;
const CREDENTIAL_FOLDERS = new Set([".ssh", ".aws", ".azure", ".gnupg", ".gcloud", ".secrets", "git-crypt"]);

/** @param key The folded path, which ends in `fullName`. */
export function sightOfFile(key: string, fullName: string): Sight {
  if (BACKUP.test(fullName)) {
    const original = fullName.replace(BACKUP, "").replace(/^#/, "");
    // Vim puts a dot in front, unless there is one.
    return stricter(sightOfName(key, original), sightOfName(key, original.replace(/^\./, "")));
  }
  return sightOfName(key, fullName);
}

function sightOfName(key: string, name: string): Sight {
  if (CREDENTIAL.test(name)) {
    return EXAMPLE.test(name) || SOURCE_CODE.test(name) ? "plain" : "if-tracked";
  }
  if (CREDENTIAL_PATH.test(key)) return "if-tracked";
  return MAYBE_CREDENTIAL.test(name) && !EXAMPLE.test(name) ? "if-harmless" : "plain";
}

/** Whether every file under this folder is taken for a credential. */
export function isCredentialFolder(key: string, name: string): boolean {
  return CREDENTIAL_FOLDERS.has(name) || (name === "gcloud" && key.endsWith("/.config/gcloud"));
}

/** Tokens that their issuers make recognisable. */
export const KNOWN_TOKEN =
  /\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|xox[abprs]-|sk-|sk_live_)[\w-]{16}|\b(?:AKIA|ASIA)[A-Z0-9]{16}/;

const SECRET_NAME = /(?:token|_auth|authident|secret|passw(?:or)?d|(?:api|access|private|secret)[_-]?key)/;
/** Not a reference such as `${NPM_TOKEN}`, and not empty. */
const LITERAL_VALUE = /["']?[ \t]{0,40}[=:][ \t]{0,40}["']?(?!(?:true|false|null)\b)[^\s"'$<{[]/;

const SECRET = new RegExp(
  anyOf(
    /PRIVATE KEY(?: BLOCK)?-----|PuTTY-User-Key-File|AGE-SECRET-KEY-|"(?:github-oauth|gitlab-token)"/,
    /:\/\/[^\s/:@]{0,200}:[^\s/@$]{1,500}@|Bearer [\w.-]{8}|Secret access key/,
    new RegExp(SECRET_NAME.source + LITERAL_VALUE.source),
    KNOWN_TOKEN,
  ).source,
  "i",
);

/** A key in DER form, in hex: a sequence that opens with version 0 or 1. A certificate opens with a sequence. */
const DER_KEY = /^30(?:82....|81..|[0-7].)02010[01]/;
const DER_START_BYTES = 7;

export function holdsCredential(bytes: Buffer): boolean {
  const text = bytes.toString("latin1");
  // Without the zero bytes, UTF-16 reads like ASCII.
  return DER_KEY.test(bytes.toString("hex", 0, DER_START_BYTES)) || SECRET.test(text.replaceAll("\0", ""));
}

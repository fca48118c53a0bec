import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../refusal.ts";
import type { Endpoint, Rule } from "../rules/rule.ts";
import { type Reach, reachOf } from "./addresses.ts";
import type { Network } from "./network.ts";
import { environmentProxy } from "./proxy-choice.ts";

interface Answer {
  address: string;
  reach: Reach;
}

const REMEMBER_MS = 10_000;
/** Some company resolvers let a query for an outside name time out. */
const PROXY_CHECK_MS = 2000;
const MAX_REMEMBERED = 1024;

/** Resolves allowed names, and checks what they resolve to. */
export class Router {
  private readonly recent = new Map<string, { answers: Promise<Answer[]>; until: number }>();

  constructor(private readonly network: Network) {}

  proxyFor(target: Endpoint, rule: Rule): string | undefined {
    if (rule.to || rule.proxy === false) return undefined;
    return rule.proxy ?? environmentProxy(this.network.environment, target);
  }

  /** The addresses to dial. Nothing resolves the name again after this. */
  async checkedAddresses(target: Endpoint, rule: Rule): Promise<string[]> {
    if (rule.to) return this.addressesOf(rule.to.host);
    const answers = await this.resolve(target.host);
    const passed = answers.filter((answer) => permits(rule, answer));
    if (passed.length === 0) throw refusalFor(answers);
    return passed.map(({ address }) => address);
  }

  /** Behind a proxy, outside names often do not resolve. If one does, the proxy may pick any address. */
  async checkForProxy(target: Endpoint, rule: Rule): Promise<void> {
    const answers = await Promise.race([
      this.resolve(target.host).catch(() => []),
      sleep(PROXY_CHECK_MS, [], { ref: false }),
    ]);
    if (!answers.every((answer) => permits(rule, answer))) throw refusalFor(answers);
  }

  /** For a host that the admin chose, such as a proxy: nothing is checked. */
  async addressesOf(host: string): Promise<string[]> {
    return (await this.resolve(host)).map(({ address }) => address);
  }

  /** A burst of connections to one name shares one lookup. */
  private resolve(host: string): Promise<Answer[]> {
    const now = performance.now();
    const known = this.recent.get(host);
    if (known && now < known.until) return known.answers;
    if (this.recent.size >= MAX_REMEMBERED) this.recent.clear();
    const answers = this.lookUp(host);
    this.recent.set(host, { answers, until: now + REMEMBER_MS });
    answers.catch(() => this.recent.delete(host));
    return answers;
  }

  private async lookUp(host: string): Promise<Answer[]> {
    const addresses = isIP(host) ? [host] : await this.network.resolve(host);
    if (addresses.length === 0) throw new Error(`${host} has no address`);
    const ownNetworks = this.network.ownNetworks();
    return addresses.map((address) => ({ address, reach: reachOf(address, ownNetworks) }));
  }
}

function permits(rule: Rule, { reach }: Answer): boolean {
  return reach === "public" || (reach === "private" && rule.private === true);
}

function refusalFor(answers: Answer[]): Refusal {
  const first = (wanted: Reach) => answers.find(({ reach }) => reach === wanted)?.address;
  const closed = first("never");
  if (closed) return new Refusal(`it leads to ${closed}, which is reached only with --to`);
  return new Refusal(`it leads to the private address ${first("private")}`, "private");
}

/** The hosts that one command may reach. The list can grow while the command runs. */
import { localPortOf } from './ports.ts';

export type HostList = {
  add(host: string): void;
  /** Resolves when the proxy may judge a connection: at once, or when a person has answered. */
  admit(host: string, port: number): Promise<void>;
  /** How long connections have been held so far. */
  heldMs(): number;
  /** The rules that would allow the refused connections, given as `host:port`, and those that got no answer in time. */
  blocked(refused: string[]): string[];
};

export function openHostList(
  hosts: string[],
  enforce: (hosts: string[]) => void,
  ask?: (host: string) => Promise<boolean>,
): HostList {
  const allowed = hosts.map((host) => (localPortOf(host) ? ruleFor(host) : host.toLowerCase()));
  const answers = new Map<string, Promise<void>>();
  const hold = { waiting: 0, since: 0, before: 0 };
  const heldMs = (): number => hold.before + (hold.waiting > 0 ? performance.now() - hold.since : 0);
  const add = (host: string): void => {
    allowed.push(host);
    enforce(allowed.flatMap(spellings));
  };
  const covers = (address: string): boolean =>
    [address, ruleFor(address)].some((name) =>
      allowed.some((rule) => rule === name || (rule.startsWith('*.') && name.endsWith(rule.slice(1)))),
    );

  async function question(rule: string): Promise<void> {
    if (hold.waiting++ === 0) hold.since = performance.now();
    const yes = await ask?.(rule).catch(() => false);
    hold.before = hold.waiting === 1 ? heldMs() : hold.before;
    hold.waiting--;
    if (yes) add(rule);
  }

  enforce(allowed.flatMap(spellings));
  return {
    add,
    heldMs,
    async admit(host, port) {
      if (!ask || covers(`${host}:${port}`)) return;
      const rule = ruleFor(`${host}:${port}`);
      if (!answers.has(rule)) answers.set(rule, question(rule));
      await answers.get(rule);
    },
    blocked: (refused) =>
      [...new Set([...refused.map(ruleFor), ...answers.keys()])].filter((rule) => !allowed.includes(rule)),
  };
}

/** A rule names one port of this machine, or all of another. */
function ruleFor(address: string): string {
  const port = localPortOf(address);
  return port === undefined ? address.replace(/:\d+$/, '') : `localhost:${port}`;
}

function spellings(host: string): string[] {
  const port = localPortOf(host);
  return port === undefined ? [host] : [`localhost:${port}`, `127.0.0.1:${port}`, `[::1]:${port}`];
}

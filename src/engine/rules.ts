import type { Rule } from '../protocol/rules.ts';

/** The hosts and local ports that the user's rules open to a folder's commands. */
export function hostsOpenIn(folder: string, rules: Rule[]): string[] {
  const own = rules.filter((rule) => rule.on === 'host' && (rule.folder ?? folder) === folder);
  return own
    .map(({ match }) => match)
    .filter((host) => own.every(({ match, verdict }) => match !== host || verdict === 'allow'));
}

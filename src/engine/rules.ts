import type { Rule } from '../protocol/settings.ts';
import type { Services } from './services.ts';

/** The hosts and local ports that the user's rules open to a folder's commands. */
export function hostsOpenIn(folder: string, rules: Rule[]): string[] {
  const own = rules.filter((rule) => rule.on === 'host' && (rule.folder ?? folder) === folder);
  return own
    .map(({ match }) => match)
    .filter((host) => own.every(({ match, verdict }) => match !== host || verdict === 'allow'));
}

export function addRules({ store, publish }: Services, rules: Rule[]): void {
  const settings = store.settings.get();
  const others = settings.rules.filter(
    (old) => !rules.some((rule) => rule.on === old.on && rule.match === old.match && rule.folder === old.folder),
  );
  store.settings.set({ ...settings, rules: [...others, ...rules] });
  publish({ notice: 'changed', topic: 'settings' });
}

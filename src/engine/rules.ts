import { openingOf } from '../protocol/approvals.ts';
import { isSameSubject, type Rule } from '../protocol/settings.ts';
import type { Allowances } from '../protocol/tools.ts';
import { isInside } from '../system/files.ts';
import { localPortOf } from '../system/sandbox/ports.ts';
import { storedForms, withHome } from './rule-forms.ts';
import type { Services } from './services.ts';

type RuleSource = Pick<Services, 'settings' | 'userHome'>;

/** What the user's rules open to a folder's sandboxed commands. */
export function allowancesIn(services: RuleSource, folder: string): Required<Allowances> {
  const rules = rulesIn(services, folder);
  const open = (on: Rule['on']): string[] =>
    rules
      .filter((rule) => rule.on === on && rule.verdict === 'allow')
      .filter((wide) => !rules.some((rule) => limits(rule, wide)))
      .map(({ match }) => match);
  return { hosts: open('host'), folders: open('folder'), readable: open('read'), variables: open('variable') };
}

/** The same for a command that must change nothing. It could change a server on this machine, whatever the sandbox throws away. */
export function lookingAllowancesIn(services: RuleSource, folder: string): Required<Allowances> {
  const allowed = allowancesIn(services, folder);
  return { ...allowed, hosts: allowed.hosts.filter((host) => !localPortOf(host)) };
}

/** Whether a rule forbids a host or an outside folder, so that there is nothing to ask. */
export function isForbidden(services: RuleSource, folder: string, target: string): boolean {
  return rulesIn(services, folder).some((rule) => rule.verdict === 'deny' && covers(rule, target));
}

/** The sandbox knows no exceptions, so an allowance with a forbidden part is not opened. Its other parts are asked about. */
function limits(rule: Rule, allowing: Rule): boolean {
  const bears = rule.on === allowing.on || (rule.on === 'read' && allowing.on === 'folder');
  return bears && rule.verdict !== 'allow' && (covers(rule, allowing.match) || covers(allowing, rule.match));
}

function rulesIn({ settings, userHome }: RuleSource, folder: string): Rule[] {
  return settings()
    .rules.filter((rule) => (rule.folder ?? folder) === folder)
    .flatMap(storedForms)
    .map((rule) => (rule.on === 'command' ? rule : { ...rule, match: withHome(rule.match, userHome) }));
}

function covers({ on, match }: Rule, target: string): boolean {
  switch (on) {
    case 'host':
      return match.startsWith('*.') ? target.endsWith(match.slice(1)) : match === target;
    case 'folder':
    case 'read':
      return openingOf(target).on !== 'host' && isInside(match, openingOf(target).match);
    case 'variable':
      return match === target;
    case 'tool':
    case 'command':
      return false;
  }
}

export function addRules({ store, publish }: Services, rules: Rule[]): void {
  const settings = store.settings.get();
  const others = settings.rules.filter((old) => !rules.some((rule) => isSameSubject(rule, old)));
  store.settings.set({ ...settings, rules: [...others, ...rules] });
  publish({ notice: 'changed', topic: 'settings' });
}

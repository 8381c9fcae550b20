import { rewordingFaults } from '../agent/rewording.ts';
import { isKnown } from '../code/servers/languages.ts';
import { Problem } from '../protocol/problem.ts';
import { isSameSubject, type Rule, type Settings } from '../protocol/settings.ts';
import { workingRules } from './rule-forms.ts';
import type { Services } from './services.ts';

/** Refuses what cannot work. Only what changed is judged, so that an old fault does not block every other change. */
export async function saveSettings(services: Services, next: Settings): Promise<Settings> {
  const { store, publish } = services;
  const before = store.settings.get();
  const reworded = Object.entries(next.prompts).filter(([name, text]) => before.prompts[name] !== text);
  const fault = rewordingFaults(Object.fromEntries(reworded));
  if (fault) throw new Problem(fault);
  for (const [name, { command, extensions }] of Object.entries(next.languageServers)) {
    if (!isKnown(name) && !(command && extensions?.length))
      throw new Problem(`The language server for ${name} needs a command, and the extensions of its files.`);
  }
  const rules: Rule[] = [];
  const added: Rule[] = [];
  for (const rule of next.rules) {
    const isOld = before.rules.some((old) => isSameSubject(old, rule) && old.verdict === rule.verdict);
    const forms = isOld ? [rule] : await workingRules(services, rule);
    rules.push(...forms);
    if (!isOld) added.push(...forms);
  }
  const holds = (rule: Rule): boolean => (added.findLast((other) => isSameSubject(other, rule)) ?? rule) === rule;
  const saved = { ...next, rules: rules.filter(holds) };
  store.settings.set(saved);
  services.code.servers.followSettings();
  publish({ notice: 'changed', topic: 'settings' });
  return saved;
}

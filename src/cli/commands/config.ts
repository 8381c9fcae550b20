import type { Command } from 'commander';
import { unknownPrompt } from '../../agent/prompts.ts';
import { Settings } from '../../protocol/settings.ts';
import { objectionsOf } from '../flags.ts';
import { withApp } from '../session.ts';
import { print } from '../terminal.ts';

export function register(program: Command): void {
  const command = program
    .command('config')
    .description('show or change the settings')
    .argument('[name]', 'such as approvals, limits.toolSeconds or prompts.system')
    .argument('[value]', 'JSON, or plain text')
    .action((name: string | undefined, value: string | undefined) =>
      withApp(({ store }) => {
        const settings = store.settings.get();
        if (name === undefined) return print(JSON.stringify(settings, null, 2));
        const [, group, key = name] = /^(limits|prompts)\.(.+)/.exec(name) ?? [];
        const holder: Record<string, unknown> = group === 'limits' || group === 'prompts' ? settings[group] : settings;
        const misspelled = group === 'prompts' && unknownPrompt([key]);
        if (misspelled) command.error(misspelled);
        if (group !== 'prompts' && !Object.hasOwn(holder, key))
          command.error(`There is no setting ${name}. "junior config" shows them all.`);
        if (value === undefined) return print(JSON.stringify(holder[key] ?? null, null, 2));
        holder[key] = jsonOrText(value);
        const checked = Settings.safeParse(settings);
        store.settings.set(checked.success ? checked.data : command.error(objectionsOf(checked.error)));
      }),
    );
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

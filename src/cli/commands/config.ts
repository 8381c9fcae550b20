import type { Command } from 'commander';
import { z } from 'zod';
import { Settings } from '../../protocol/settings.ts';
import { withApp } from '../session.ts';
import { print } from '../terminal.ts';

export function register(program: Command): void {
  const command = program
    .command('config')
    .description('show or change the settings')
    .argument('[name]', 'such as approvals, or limits.toolSeconds')
    .argument('[value]', 'JSON, or plain text')
    .action((name: string | undefined, value: string | undefined) =>
      withApp(({ store }) => {
        const settings = store.settings.get();
        if (name === undefined) return print(JSON.stringify(settings, null, 2));
        const [first = '', second] = name.split(/\.(.*)/);
        const holder: Record<string, unknown> =
          first === 'limits' && second ? settings.limits : first === 'prompts' && second ? settings.prompts : settings;
        const key = holder === settings ? name : (second ?? '');
        if (!Object.hasOwn(holder, key) && holder !== settings.prompts)
          command.error(`There is no setting ${name}. "junior config" shows them all.`);
        if (value === undefined) return print(JSON.stringify(holder[key] ?? null, null, 2));
        holder[key] = jsonOrText(value);
        const checked = Settings.safeParse(settings);
        store.settings.set(checked.success ? checked.data : command.error(z.prettifyError(checked.error)));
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

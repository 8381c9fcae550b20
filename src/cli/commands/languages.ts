import type { Command } from 'commander';
import type { App } from '../../app/app.ts';
import { saveSettings } from '../../engine/save-settings.ts';
import { LANGUAGE_SERVER_STATES, type LanguageServerView } from '../../protocol/code.ts';
import { Problem } from '../../protocol/problem.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { withApp } from '../session.ts';
import { confirm, EXIT, print, printAs, printNote } from '../terminal.ts';

type Flags = { dir: string; json?: boolean; start?: boolean; yes?: boolean };

const START_SECONDS = 60;

export function register(program: Command): void {
  const languages = program.command('languages').description('see, install and switch the language servers');
  const inProject = (command: Command): Command => command.option('--dir <folder>', 'the project', '.');

  inProject(languages.command('list', { isDefault: true }))
    .description('each language, with the server that the project would get')
    .option('--start', "start the project's servers, and print the log of any that fails")
    .option('--json', 'print one JSON object per line')
    .action((flags: Flags) => withApp((app) => list(app, flags)));
  inProject(languages.command('install'))
    .description('download a language’s server')
    .argument('<language>')
    .option('-y, --yes', 'install it without asking')
    .action((language: string, flags: Flags) => withApp((app) => install(app, language, flags)));
  for (const state of ['on', 'off']) {
    languages
      .command(state)
      .description(`switch a language’s server ${state}`)
      .argument('<language>')
      .action((language: string) =>
        withApp(async (app) => {
          viewOf(app, language, '.');
          const settings = app.store.settings.get();
          settings.languageServers[language] = { ...settings.languageServers[language], on: state === 'on' };
          await saveSettings(app.engine.services, settings);
        }),
      );
  }
}

function viewOf({ code }: App, language: string, dir: string): LanguageServerView {
  const all = code.servers.list(realFolder(dir));
  const view = all.find((one) => one.language === language);
  if (!view)
    throw new Problem(`There is no language ${language}. There are: ${all.map((one) => one.language).join(', ')}.`);
  return view;
}

async function list({ code: { servers } }: App, { dir, start, json }: Flags): Promise<void> {
  const root = realFolder(dir);
  for (const server of start ? servers.atHand({ root, origins: [] }) : []) {
    await server
      .ask(START_SECONDS, async () => {})
      .catch(() => {
        printNote(server.log().trimEnd() || `${server.launch.title} did not answer.`);
        process.exitCode = EXIT.failed;
      });
  }
  for (const view of servers.list(root)) {
    const { language, state, command = '', install } = view;
    const detail = install ? `junior languages install ${language}` : command;
    printAs({ json }, view, `${language.padEnd(12)}${LANGUAGE_SERVER_STATES[state].padEnd(20)}${detail}`.trimEnd());
  }
}

async function install(app: App, language: string, { dir, yes }: Flags): Promise<void> {
  const { install: line, command, state } = viewOf(app, language, dir);
  if (state === 'off')
    throw new Problem(`The server for ${language} is switched off. Run "junior languages on ${language}" first.`);
  if (command) return print(`There is one already: ${command}`);
  if (line) print(line);
  if (line && !(await confirm('Run this, outside the sandbox?', yes, 'Nothing was installed.'))) return;
  await app.code.servers.install(language);
  print(`Installed the server for ${language}.`);
}

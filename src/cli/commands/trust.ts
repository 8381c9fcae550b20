import { type Command, Option } from 'commander';
import type { App } from '../../app/app.ts';
import { commandFiles } from '../../commands/files.ts';
import { isTrusted, shellLinesOf, trustLines } from '../../commands/shell-lines.ts';
import { listHooks, setTrust } from '../../hooks/trust.ts';
import { SHELL_LINES_WARNING } from '../../protocol/commands.ts';
import { type HookList, type HookView, placeWords, TRUST_WARNING } from '../../protocol/hooks.ts';
import { Problem } from '../../protocol/problem.ts';
import { visible } from '../../protocol/visible.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { withApp } from '../session.ts';
import { confirm, printAs, printNote } from '../terminal.ts';

type Flags = { dir: string; yes?: boolean; revoke?: boolean; json?: boolean; outside?: string; sandboxed?: string };

function describe(hook: HookView): string {
  const { event, matcher, source, trust, command, files } = hook;
  const covered = files.map(({ path, changed }) => (changed ? `${path} (changed)` : path));
  const lines = [
    `${event}${matcher && ` on ${matcher}`}, in ${source}: ${trust}`,
    `  $ ${command.replaceAll('\n', '\n    ')}`,
    ...(hook.outside || hook.unconfined ? [`  ${placeWords(hook)}`] : []),
    ...(covered.length > 0 ? [`  also covers ${covered.join(', ')}`] : []),
  ];
  return visible(lines.join('\n'));
}

function show({ hooks, leftOut }: HookList, json: boolean | undefined): void {
  for (const hook of hooks) printAs({ json }, hook, describe(hook));
  for (const { source, why } of leftOut) printNote(`Not run, in ${source}: ${why}`);
}

async function trust({ store }: App, flags: Flags): Promise<void> {
  const project = { folder: realFolder(flags.dir), records: store.records };
  const list = await listHooks(project);
  const prints = (hooks: HookView[]): string[] => hooks.map((hook) => hook.fingerprint);
  if (flags.revoke) return show(await setTrust(project, prints(list.hooks), false), flags.json);

  const part = flags.outside ?? flags.sandboxed;
  const outside = part === undefined ? undefined : flags.outside !== undefined;
  const waiting = list.hooks.filter((hook) =>
    part === undefined ? hook.trust !== 'trusted' : hook.command.includes(part),
  );
  if (part !== undefined && waiting.length === 0) throw new Problem(`No hook's command holds "${part}".`);
  const proposed = outside === undefined ? list : { ...list, hooks: waiting.map((hook) => ({ ...hook, outside })) };
  show(flags.yes ? await setTrust(project, prints(waiting), true, outside) : proposed, flags.json);
  if (list.hooks.length === 0) printNote(`There are no hooks to run in ${project.folder}.`);
  if (flags.yes || waiting.length === 0) return;
  printNote(TRUST_WARNING);
  const question = `Trust ${waiting.length === 1 ? 'this hook' : `these ${waiting.length} hooks`}?`;
  if (!(await confirm(question, flags.yes, 'Nothing was trusted.'))) return;
  await setTrust(project, prints(waiting), true, outside);
  printNote('Trusted.');
}

async function trustCommands(app: App, flags: Flags): Promise<void> {
  const { store } = app;
  const folder = realFolder(flags.dir);
  const all = (await commandFiles(app, folder)).flatMap((command) => shellLinesOf(command, folder) ?? []);
  if (flags.revoke || flags.yes) for (const { digest } of all) trustLines(store, digest, !flags.revoke);
  for (const one of all) {
    const heading = `/${one.name}, in ${one.source}: ${isTrusted(store, one) ? 'trusted' : 'untrusted'}`;
    printNote([heading, ...one.lines].join('\n  $ '));
  }
  const waiting = all.filter((one) => !isTrusted(store, one));
  if (flags.revoke || waiting.length === 0) return;
  if (!(await confirm(`${SHELL_LINES_WARNING} Trust these shell lines?`, false, 'They are not trusted.'))) return;
  for (const { digest } of waiting) trustLines(store, digest);
}

export function register(program: Command): void {
  program
    .command('trust')
    .description("list a folder's hooks and its commands' shell lines, and ask whether to trust them")
    .option('--dir <folder>', 'the project', '.')
    .option('-y, --yes', 'trust them without asking')
    .option('--outside <text>', 'trust the hooks whose command holds this text, to run outside the sandbox')
    .addOption(new Option('--sandboxed <text>', 'the same, to run in the sandbox').conflicts('outside'))
    .option('--revoke', 'stop trusting them')
    .option('--json', 'print one JSON object per hook')
    .action((flags: Flags) =>
      withApp(async (app) => {
        await trust(app, flags);
        if ((flags.outside ?? flags.sandboxed) === undefined) await trustCommands(app, flags);
      }),
    );
}

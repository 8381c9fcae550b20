import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { App } from '../../app/app.ts';
import { retireServers } from '../../engine/servers.ts';
import {
  launchLines,
  SERVER_TRUST_WARNING,
  type ServerId,
  type ServerView,
  targetOf,
} from '../../protocol/outside-servers.ts';
import { Problem, unlessStopped } from '../../protocol/problem.ts';
import { readText } from '../../workspace/text.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { interruptSignal, withApp } from '../session.ts';
import { confirm, EXIT, print, printAs, printNote } from '../terminal.ts';

type Flags = {
  dir: string;
  json?: boolean;
  start?: boolean;
  tool?: string;
  open?: boolean;
  yes?: boolean;
  revoke?: boolean;
};

export function register(program: Command): void {
  const servers = program.command('servers').description('see and change the outside MCP servers');
  const inProject = (command: Command): Command => command.option('--dir <folder>', 'the project', '.');

  inProject(servers.command('list', { isDefault: true }))
    .description("your own servers and the project's")
    .option('--start', 'start them, to see their tools and token cost')
    .option('--json', 'print one JSON object per line')
    .action((flags: Flags) => withApp((app) => list(app, flags)));
  servers
    .command('import')
    .description('add the servers of an mcpServers JSON file')
    .argument('<file>')
    .action((file: string) => withApp((app) => importFile(app, resolve(file))));
  servers
    .command('remove')
    .description('delete a server, its stored keys and its allow rules')
    .argument('<name>')
    .action((name: string) =>
      withApp(async ({ outside, engine }) => retireServers(engine.services, await outside.remove(name))),
    );
  for (const state of ['on', 'off']) {
    inProject(servers.command(state))
      .description(`switch a server ${state}`)
      .argument('<name>')
      .option('--tool <name>', 'switch only this tool')
      .action((name: string, flags: Flags) => withApp((app) => turn(app, name, state === 'on', flags)));
  }
  inProject(servers.command('login'))
    .description('sign in to a server, in your browser')
    .argument('<name>')
    .option('--no-open', 'only print the address of the page')
    .action((name: string, flags: Flags) => withApp((app) => signIn(app, name, flags)));
  inProject(servers.command('logout'))
    .description('forget that sign-in')
    .argument('<name>')
    .action((name: string, flags: Flags) => withApp((app) => app.outside.signOut(named(app, name, flags))));
  inProject(servers.command('trust'))
    .description("show the project's own servers and ask whether they may start")
    .option('-y, --yes', 'trust them without asking')
    .option('--revoke', 'take the trust back')
    .action((flags: Flags) => withApp((app) => trust(app, flags)));
}

async function list({ outside }: App, { dir, start, json }: Flags): Promise<void> {
  const folder = realFolder(dir);
  if (start) await outside.start(folder);
  const { servers, projects } = outside.list([folder]);
  for (const server of servers) printAs({ json }, server, describe(server));
  const problems = projects.flatMap((project) => project.problems);
  for (const problem of problems) printNote(problem);
  if (problems.length > 0 || servers.some((server) => server.failure)) process.exitCode = EXIT.failed;
}

function describe({ name, folder, status, launch, failure, signedIn, tools, tokens }: ServerView): string {
  const cost = tools.length > 0 ? `, about ${tokens} tokens` : '';
  const details = [...(failure?.split('\n') ?? []), ...tools.map((tool) => `${tool.name}${tool.on ? '' : ' (off)'}`)];
  return [
    `${name} (${folder ? 'project, ' : ''}${status}${signedIn ? ', signed in' : ''}${cost})  ${targetOf(launch)}`,
    ...details,
  ].join('\n  ');
}

async function importFile({ outside, engine }: App, file: string): Promise<void> {
  const text = readText(file);
  if (text === undefined) throw new Problem(`${file} does not exist, or is not a text file.`);
  const { added, problems, notes, displaced } = await outside.import(text);
  retireServers(engine.services, displaced);
  for (const name of added) print(`Added ${name}.`);
  for (const note of notes) printNote(note);
  for (const problem of problems) printNote(`Left out ${problem}`);
  if (problems.length > 0) process.exitCode = EXIT.failed;
}

/** A project's own server takes the place of the user's of the same name. */
function named({ outside }: App, name: string, { dir }: Flags): ServerId {
  return outside.list([realFolder(dir)]).servers.findLast((server) => server.name === name) ?? { name, folder: null };
}

async function signIn(app: App, name: string, flags: Flags): Promise<void> {
  const { page, done } = await app.outside.signIn(named(app, name, flags));
  printNote(`Sign in to ${name} on this page. Ctrl+C gives up.`);
  print(page);
  // The address is on show, so a machine with no browser loses nothing.
  if (flags.open) void import('open').then(({ default: open }) => open(page)).catch(() => undefined);
  await unlessStopped(done, interruptSignal('You are not signed in.'));
  printNote(`Signed in to ${name}.`);
}

async function turn(app: App, name: string, on: boolean, flags: Flags): Promise<void> {
  const [{ outside }, { tool }, id] = [app, flags, named(app, name, flags)];
  if (tool) outside.switchTool(id, tool, on);
  else await outside.switchServer(id, on);
}

async function trust({ outside }: App, { dir, yes, revoke }: Flags): Promise<void> {
  const folder = realFolder(dir);
  if (revoke) return outside.trust(folder, null);
  const { servers, projects } = outside.list([folder]);
  const [project] = projects;
  const asked = servers.filter((server) => server.folder === folder);
  if (!project || asked.length === 0)
    throw new Problem([`${folder} lists no MCP servers.`, ...(project?.problems ?? [])].join('\n'));
  for (const { name, launch } of asked) print(`${name}: ${launchLines(launch).join('\n')}`);
  if (!(await confirm(`${SERVER_TRUST_WARNING} Trust these?`, project.trusted || yes, 'They are not trusted.'))) return;
  await outside.trust(folder, project.hash);
  print('They are trusted until the list changes, or project code that they run.');
}

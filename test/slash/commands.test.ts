import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compactChat } from '../../src/commands/built-in.ts';
import { expanded, listCommands, readMessage } from '../../src/commands/commands.ts';
import { completeResource } from '../../src/commands/mentions.ts';
import { trustLines } from '../../src/commands/shell-lines.ts';
import { linesOf, replay } from '../../src/traces/replay.ts';
import { needSandbox } from '../commands/processes.ts';
import { EVERYTHING, entry, listOf } from '../commands/servers.ts';
import { commandLine } from '../support/cli.ts';
import { put, read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

async function project(files = {}, own = {}, settings = {}) {
  const model = await scriptedModel(() => say('Done.'));
  const junior = openJunior(model, { userHome: scratch(own), settings });
  const folder = repository(files);
  const chat = junior.chat(folder);
  const meant = (text: string) => expanded(junior, chat.id, { text });
  return { model, junior, folder, chat, meant, reading: (text: string) => readMessage(junior, folder, text) };
}

test('commands and skills are found where each agent keeps them, and the project’s win', async () => {
  const { junior, folder, meant } = await project(
    {
      '.claude/commands/fix.md':
        '\uFEFF---\r\ndescription: Fix: an issue\r\nargument-hint: [number]\r\n---\r\nFix issue $0.\r\n',
      '.claude/commands/web/page.md': '# Add a page\n',
      '.opencode/commands/move.md': 'Move $1 to $2.',
      '.junior/commands/rewind.md': 'Not this.',
      '.claude/commands/review.md': 'Review it my way.',
      '.claude/skills/ship/SKILL.md':
        '---\ndescription: Ship it\ndisable-model-invocation: true\n---\nRun scripts/ship.',
      '.claude/skills/quiet/SKILL.md': '---\ndescription: Background\nuser-invocable: false\n---\nKnow this.',
    },
    { '.claude/commands/fix.md': 'The user’s.', '.config/opencode/commands/mine.md': 'Mine.' },
  );
  const commands = await listCommands(junior, folder);
  expect(commands.map(({ name }) => name).sort()).toEqual([
    'compact',
    'fix',
    'help',
    'init',
    'mine',
    'model',
    'move',
    'review',
    'rewind',
    'ship',
    'web:page',
  ]);
  expect(commands.find(({ name }) => name === 'fix')).toMatchObject({ description: 'Fix: an issue', hint: '[number]' });
  expect(commands.find(({ name }) => name === 'rewind').source).toBeUndefined();
  expect(await meant('/fix 12')).toMatchObject({ text: 'Fix issue 12.', command: '/fix 12' });
  expect((await meant('/move a b c')).text).toBe('Move a to b c.');
  expect((await meant('/review')).text).toBe('Review it my way.');
  expect((await meant('/ship today')).text).toMatch(
    /start from \.claude\/skills\/ship\..*Run scripts\/ship\.\s+today$/s,
  );
});

test('an unknown name suggests the nearest, and a path or a route is just a message', async () => {
  const { reading, meant } = await project({ 'notes.txt': '' });
  await expect(reading('/reveiw main')).rejects.toThrow('There is no command /reveiw. The nearest is /review');
  await expect(reading('/frobnicate')).rejects.toThrow('There is no command /frobnicate');
  for (const text of ['/usr/bin/env is missing', '/notes.txt', '/checkout returns 500', '/api/users'])
    expect(await meant(text)).toEqual({ text, attachments: [] });
});

test('@file is attached, but no secret, and nothing outside the project', async () => {
  const outside = scratch({ 'private.md': 'PRIVATE' });
  const { meant, folder } = await project({
    '.junior/commands/look.md': `Read @a.txt, @.env, @link.md, @${outside}/private.md and $1.`,
    'a.txt': 'The key is hunter2hunter2xyz9.',
    'b c.txt': 'B',
    '.env': 'API_KEY=hunter2hunter2xyz9\n',
  });
  symlinkSync(join(outside, 'private.md'), join(folder, 'link.md'));
  symlinkSync(join(outside, 'private.md'), join(folder, '.junior/commands/leak.md'));
  const { attachments } = await meant(`/look '@"b c.txt"'`);
  expect(attachments.map(({ name }) => name)).toEqual(['a.txt', 'b c.txt']);
  expect(attachments[0].text).not.toContain('hunter2');
  await expect(meant('/leak')).rejects.toThrow('a link that leads outside the folder');
});

test('shell lines run only once trusted, change nothing, keep to the rules, and ask again when they change', async (context) => {
  await needSandbox(context);
  const body = 'Log: !`git log --format=%s; touch made; echo $ARGUMENTS; cat .env`';
  const { junior, folder, meant, reading } = await project(
    { '.claude/commands/log.md': body, '.claude/commands/who.md': '!`whoami`', '.env': 'API_KEY=hunter2hunter2xyz9\n' },
    {},
    { rules: [{ on: 'command', match: 'whoami', verdict: 'deny' }] },
  );
  await expect(meant('/log')).rejects.toThrow('shell lines that you have not trusted');
  for (const name of ['/log', '/who']) trustLines(junior.store, (await reading(name)).untrusted.digest);
  const { text } = await meant('/log $(touch x); "it\'s"');
  expect(text).toContain("Log: Start\n$(touch x); it's");
  expect(text).not.toContain('hunter2');
  expect(['made', 'x'].filter((name) => existsSync(join(folder, name)))).toEqual([]);
  await expect(meant('/who')).rejects.toThrow('forbidden by your rules');
  put(folder, { '.claude/commands/log.md': 'Log: !`git log -p`' });
  expect((await reading('/log')).untrusted?.lines).toEqual(['git log -p']);
});

test('an MCP server’s prompts are commands, and its resources follow @', async () => {
  const { junior, folder, meant } = await project();
  await junior.outside.import(listOf({ all: entry([EVERYTHING]) }));
  expect((await meant('/all:args-prompt Paris Ile de France')).text).toContain('Paris, Ile de France');
  await expect(meant('/all:args-prompt')).rejects.toThrow('needs city');
  await expect(meant('/args-prompt')).rejects.toThrow('The nearest is /all:args-prompt');
  const [{ name }] = completeResource(junior, folder, 'architecture');
  expect((await meant(`Explain @${name}.`)).attachments).toEqual([
    { name, text: expect.stringContaining('Architecture') },
  ]);
  await expect(meant('See @all:demo://nothing')).rejects.toThrow('The server all refused');
});

test('/compact folds the conversation into notes, and the chat goes on from those', async () => {
  const { junior, chat, model } = await project();
  expect(() => compactChat(junior, chat.id, '')).toThrow('nothing to compact');
  model.push(say(`A long answer. ${'More. '.repeat(3)}`), say('The port is 8123.'));
  await chat.send('Which port?');
  compactChat(junior, chat.id, 'keep the port');
  expect((await chat.settled()).status).toBe('idle');
  expect(lastTold(model)).toMatch(/^keep the port\n.*A long answer/s);
  await chat.send('Again?');
  expect(model.requests.at(-1).body.messages).toHaveLength(2);
  expect(lastTold(model)).toMatch(/Which port\?.*The port is 8123.*Again\?/s);
  expect(lastTold(model)).not.toContain('keep the port');
  expect(replay(...linesOf(junior.store, chat.id).values()).firstDifference).toBeUndefined();
});

test('junior run takes commands: its own, a project’s, and one that needs trust', async (context) => {
  await needSandbox(context);
  const model = await scriptedModel([
    call('write_file', { path: 'AGENTS.md', content: '# Guide\n' }),
    say('Written.'),
    say('Fine.'),
  ]);
  const folder = repository({
    'package.json': JSON.stringify({ scripts: { test: 'node --test' } }),
    '.claude/commands/hi.md': 'Say !`echo hello`',
  });
  const cli = commandLine();
  const run = (text: string, ...flags: string[]) =>
    cli.run(['run', text, '--base-url', model.baseUrl, ...flags], folder);
  expect((await run('/help')).stdout).toContain('/hi: Say');
  expect(await run('/inti')).toMatchObject({ code: 1, stderr: expect.stringContaining('The nearest is /init') });
  expect(await run('/hi', '--yes')).toMatchObject({ code: 3, stderr: expect.stringContaining('run "junior trust"') });
  expect((await run('/model')).stdout).toBe('scripted (in use)\n');
  expect((await cli.run(['list', '--json'])).json()).toEqual([]);

  expect(await run('/init', '--yes', '--no-plan')).toMatchObject({ code: 0 });
  expect(model.requests[0].body.messages[1].content).toMatch(/Write AGENTS\.md.*npm (run )?test/s);
  expect([read(folder, 'AGENTS.md'), read(folder, '.junior/sensors.json')]).toEqual([
    '# Guide\n',
    expect.stringContaining('test'),
  ]);
  const [{ chat }] = (await cli.run(['list', '--json'])).json();
  expect(await run('/rewind', '--chat', chat)).toMatchObject({ code: 3 });
  expect(await run('/rewind', '--chat', chat, '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Rewound'),
  });
  expect(existsSync(join(folder, 'AGENTS.md'))).toBe(false);

  await cli.run(['trust', '--yes'], folder);
  expect(await run('/hi')).toMatchObject({ code: 0, stdout: 'Fine.\n' });
  expect(lastTold(model)).toContain('Say hello');
  model.push(call('report', { findings: [{ path: 'a.js', line: 1, text: 'It divides by zero.' }] }));
  put(folder, { 'a.js': 'export default 1 / 0;\n' });
  expect(await run('/review')).toMatchObject({
    code: 4,
    stdout: expect.stringContaining('a.js:1: It divides by zero.'),
  });
});

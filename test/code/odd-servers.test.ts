import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { openLanguageServers } from '../../src/code/servers/pool.ts';
import { splicesIn } from '../../src/code/servers/rename.ts';
import { saveSettings } from '../../src/engine/save-settings.ts';
import { Settings } from '../../src/protocol/settings.ts';
import { spliced } from '../../src/workspace/splice.ts';
import { needSandbox } from '../commands/processes.ts';
import { commandLine } from '../support/cli.ts';
import { put, read, scratch } from '../support/folders.ts';
import { call } from '../support/model.ts';
import { chatOn } from './support.ts';

beforeEach(needSandbox);

const FILES = {
  'server.mjs': readFileSync(join(import.meta.dirname, 'odd-server.mjs')),
  'a.odd': 'one\nBAD old\n',
  'shop.py': 'def total(): pass\ntotal()\nborrowed()\n',
};
const odd = (mode = 'plain') => ({ odd: { command: `node server.mjs ${mode}`, extensions: ['.odd'] } });
const edit = (old_string, new_string) => call('edit_file', { path: 'a.odd', old_string, new_string });
const references = call('find_symbol', { name: 'total', what: 'references' });
const asPython = (command, limits = {}) => ({ settings: { languageServers: { python: { command } }, limits } });

test('the user’s own server runs in the sandbox, outlives a task, and ends with its setting', async () => {
  const { one, junior, folder } = await chatOn(FILES, { settings: { languageServers: odd() } });
  expect(await one(edit('one', 'one\nBAD new'))).toBe(
    'Edited.\n\nnode finds new errors after this change:\na.odd:2: Bad word',
  );
  expect(await one(edit('one', 'two'))).toBe('Edited.');
  expect(junior.code.servers.log(folder, 'odd')).toMatch(/^Cannot write: E\w+\n$/);
  expect(existsSync(join(folder, 'planted.txt'))).toBe(false);
  expect(junior.code.servers.list(folder)[0]).toMatchObject({ language: 'odd', state: 'running' });
  const save = (languageServers) => saveSettings(junior.engine.services, Settings.parse({ languageServers }));
  await save({ odd: { ...odd().odd, on: false } });
  expect(await one(edit('two', 'BAD'))).toBe('Edited.');
  await expect(save({ lua: { command: 'lua-language-server' } })).rejects.toThrow(
    'needs a command, and the extensions',
  );
});

test('a server that crashes costs one notice, is tried once more, and never passes for "no errors"', async () => {
  const { make, notices, junior, folder } = await chatOn(FILES, { settings: { languageServers: odd('crash') } });
  const results = [...(await make(edit('one', 'two'), edit('two', 'three'))), ...(await make(edit('three', 'four')))];
  expect(results).toEqual(
    Array(3).fill('Edited.\n\nThis change was not checked for errors: node exited with code 3. Out of memory.'),
  );
  expect(notices()).toEqual([expect.stringContaining('node exited with code 3')]);
  expect(junior.code.servers.log(folder, 'odd').match(/^Out of memory/gm)).toHaveLength(2);
  expect(junior.code.servers.list(folder)[0].state).toBe('failed');
});

test('a silent server is waited for once', async () => {
  const { make, notices } = await chatOn(FILES, { settings: { languageServers: odd('mute') } });
  expect([...(await make(edit('one', 'two'))), ...(await make(edit('two', 'three')))]).toEqual([
    expect.stringContaining('not checked for errors: node did not answer within 15 seconds.'),
    expect.stringContaining('not checked for errors: node is still busy.'),
  ]);
  expect(notices()).toHaveLength(1);
});

test('Stop does not wait for a server', async () => {
  const { chat, junior, replies, folder } = await chatOn(
    FILES,
    asPython('node server.mjs mute', { toolSeconds: 3_000 }),
  );
  replies.push(references);
  const working = chat.work('Go.');
  await expect.poll(() => junior.code.servers.list(folder).map(({ state }) => state)).toContain('starting');
  await junior.engine.stop(chat.id);
  expect((await working).pause.reason).toBe('stopped');
  expect(chat.events('tool.finished')[0].result.text).toContain('The user stopped');
});

test.each([
  ['knows nothing', 'node server.mjs plain', 'node does not know total in shop.py.'],
  ['is missing', 'no-such-server --stdio', 'no-such-server exited with code 127'],
  ['is slow', 'node server.mjs mute', 'node did not answer within 5 seconds.'],
])('with a server that %s, references are given by name', async (name, command, why) => {
  const { one, notices } = await chatOn(FILES, asPython(command, name === 'is slow' ? { toolSeconds: 15 } : {}));
  const answer = await one(references);
  expect(answer).toMatch(/^2 lines of code, matched by name alone.*\nshop.py\n1: def total.*\n2: total\(\)$/);
  expect(answer).toContain(why);
  await one(call('find_symbol', { name: 'total()', what: 'references' }));
  expect(notices()).toHaveLength(1);
});

test('a server cannot have Junior read or write what the sandbox keeps from it', async () => {
  const { one, junior, folder } = await chatOn(FILES);
  const file = join(junior.home, 'private.py');
  put(junior.home, { 'private.py': 'total = "hush"\n' });
  const use = (command) =>
    saveSettings(junior.engine.services, Settings.parse({ review: false, ...asPython(command).settings }));
  await use(`node server.mjs plain ${file}`);
  expect(await one(call('find_symbol', { name: 'borrowed' }))).not.toContain('hush');
  const rename = call('rename_symbol', { path: 'shop.py', name: 'total', to: 'due' });
  expect(await one(rename)).toContain('outside the project');
  await use('node server.mjs plain');
  expect(await one(rename)).toContain('edits do not fit shop.py');
  expect([read(folder, 'shop.py'), read(junior.home, 'private.py')]).toEqual([FILES['shop.py'], 'total = "hush"\n']);
});

test('the terminal lists, tries and switches servers, and installs none unasked', async () => {
  const { run, home } = commandLine();
  const folder = scratch(FILES);
  const languages = (...args) => run(['languages', ...args], folder);
  await run(['config', 'languageServers', JSON.stringify(odd())]);
  await languages('off', 'typescript');
  const states = async (...args) =>
    Object.fromEntries((await languages('--json', ...args)).json().map(({ language, state }) => [language, state]));
  expect(await states()).toMatchObject({ odd: 'idle', typescript: 'off' });
  expect(await states('--start')).toMatchObject({ odd: 'running' });
  expect(await languages('on', 'cobol')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('There is no language cobol'),
  });
  const asked = await commandLine({ home, env: { PATH: '/nonexistent' } }).run(
    ['languages', 'install', 'python'],
    folder,
  );
  expect(asked.code).not.toBe(0);
  expect(asked.stdout).toMatch(/^npm install .* pyright@/);
  expect(existsSync(join(home, 'language-servers'))).toBe(false);
});

test('an idle server stops, and starts again when it is asked', async () => {
  const settings = Settings.parse({ languageServers: odd() });
  const servers = openLanguageServers({ home: scratch(), settings: () => settings, onChange() {}, idleMs: 50 });
  onTestFinished(() => servers.stop());
  const { server } = servers.serverFor({ root: scratch(FILES), origins: [] }, 'a.odd');
  for (const starts of [1, 2]) {
    expect(await server.ask(60, async () => server.state().state)).toBe('running');
    await expect.poll(() => server.state().state).toBe('idle');
    expect(server.log().match(/Cannot write/g)).toHaveLength(starts);
  }
});

test('a server’s edits land on the name, whatever stands before it, or are refused', () => {
  const line = fc
    .array(fc.constantFrom('😀', ' 合计 ', '\t', ' sum ', '(', 'é'), { maxLength: 6 })
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 5 }), (lines) => {
      const editsWith = (shift) =>
        lines.flatMap((text, at) =>
          [...text.matchAll(/sum/g)].map(({ index }) => ({
            range: { start: { line: at, character: index + shift }, end: { line: at, character: index + shift + 3 } },
            newText: 'total',
          })),
        );
      const text = lines.join('\n');
      expect(spliced(text, splicesIn(text, [...editsWith(0), ...editsWith(0)].reverse(), 'sum'))).toBe(
        text.replaceAll('sum', 'total'),
      );
      if (text.includes('sum')) expect(splicesIn(text, editsWith(1), 'sum')).toBeUndefined();
    }),
    { seed: 17 },
  );
});

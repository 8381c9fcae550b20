import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { contextUse } from '../../src/agent/context.ts';
import { checkFolder } from '../../src/checks/check-folder.ts';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { estimateTokens } from '../../src/protocol/sizes.ts';
import { openPlace } from '../../src/workspace/place.ts';
import { openWorkspace } from '../../src/workspace/workspace.ts';
import { chatOn, RIGHT, sensors, setFee, shop, TESTS, WRONG, write } from '../attempts/support.ts';
import { needSandbox } from '../commands/processes.ts';
import { git, put, repository } from '../support/folders.ts';
import { say } from '../support/model.ts';

const related = say('{"tests":"related"}');
const briefOf = (chat) => chat.events('task.briefed').at(-1).text;

test('the brief has git’s state, the failure, its test and the code that the test calls', async () => {
  const folder = shop(sensors(TESTS));
  git(folder, 'switch', '-qc', 'fees');
  put(folder, { 'notes.txt': 'mine' });
  const { work, chat, junior } = await chatOn(folder, [related, setFee(RIGHT), say('Done.')], { accept: true });
  await work([], 'Get it green.');
  for (const part of ['Git: fees, uncommitted: ?? notes.txt', 'tests fails now:', 'assert.deepEqual([rate(1)', WRONG])
    expect(briefOf(chat)).toContain(part);
  expect(contextUse(junior.engine.chats.get(chat.id).state).parts.map(({ label }) => label)).toEqual(
    expect.arrayContaining(['System and git state', 'Code from rate.mjs', 'What the checks said at the start']),
  );
});

test('it has a named file and a named symbol, once in a chat, and within a budget', async () => {
  const filler = (name) =>
    Array.from({ length: 900 }, (_, at) => `def ${name}_${at}():\n    return ${at}\n`).join('\n');
  const folder = repository({ 'lib/small.py': 'LIMIT = 41\n', 'big.py': filler('big'), 'huge.py': filler('huge') });
  const { work, chat } = await chatOn(folder, () => say('Yes.'), { server: { context: 16_384 } });
  await work([], 'Compare small.py, huge.py and `big_700`.');
  expect(briefOf(chat)).toMatch(/lib\/small.py:\n```python\nLIMIT = 41.*big.py, lines 2101-2102:.*return 700/s);
  expect(estimateTokens(briefOf(chat))).toBeLessThan(500);
  await work([], 'And small.py?');
  expect(briefOf(chat)).toBe('And small.py?');
  put(folder, { 'lib/small.py': 'LIMIT = 42\n' });
  await work([], 'And small.py?');
  expect(briefOf(chat)).toMatch(/uncommitted: M lib\/small.py.*LIMIT = 42/s);
});

test('of a long file that is named with its function, it has only the function', async () => {
  const text = Array.from({ length: 250 }, (_, at) => `def step_${at}():\n    return ${at}\n`).join('\n');
  const { work, chat } = await chatOn(repository({ 'steps.py': text }), () => say('Yes.'));
  await work([], 'What does step_70() in steps.py return?');
  expect(briefOf(chat)).toMatch(/steps.py, lines 211-212:.*return 70/s);
  expect(briefOf(chat)).not.toContain('step_71');
  await work([], 'And the rest of steps.py?');
  expect(briefOf(chat)).toContain('step_249');
});

test('a file that the user saves after the brief showed it is not overwritten', async () => {
  const folder = repository({ 'a.py': 'x = 1\n' });
  const saving = () => {
    put(folder, { 'a.py': 'x = 2\n' });
    return write('a.py', 'x = 3\n');
  };
  const { work, chat } = await chatOn(folder, [saving, say('Done.')]);
  await work([], 'Change a.py.');
  expect(chat.events('tool.finished')[0].result.text).toContain('has changed since you read it');
});

test('it shows no file that a read could not show unasked', async () => {
  const files = { 'a.py': 'PRIVATE = 1\n', 'id.pem': 'PRIVATE KEY\n' };
  async function asked(folder, settings, text) {
    const { work, chat, junior } = await chatOn(folder, [say('No.')], { settings });
    const scope = { folder, records: junior.store.records };
    for (const { fingerprint } of (await listHooks(scope)).hooks) await setTrust(scope, [fingerprint], true);
    await work([], text);
    return briefOf(chat);
  }
  const hooks = { PreToolUse: [{ matcher: 'Read', hooks: [{ type: 'command', command: 'exit 2' }] }] };
  expect(await asked(repository(files), {}, 'Read a.py')).toContain('PRIVATE');
  expect(await asked(repository(files), {}, 'Read id.pem')).not.toContain('PRIVATE');
  const rules = [{ on: 'tool', match: 'read_file', verdict: 'ask' }];
  expect(await asked(repository(files), { rules }, 'Read a.py')).not.toContain('PRIVATE');
  const hooked = repository({ ...files, '.claude/settings.json': JSON.stringify({ hooks }) });
  expect(await asked(hooked, {}, 'Read a.py')).not.toContain('PRIVATE');
});

test('a slow check is waited for once. It then runs while the user types, and stands for those files', async (context) => {
  await needSandbox(context);
  const folder = shop(sensors({ ...TESTS, command: 'sleep 5.5; node --test' }));
  const question = [say('A fee.'), say('{"tests":"question"}')];
  const script = [...question, related, say('No.'), say('No.'), ...question];
  const { work, chat, junior } = await chatOn(folder, script, {
    accept: true,
    limits: { attempts: 1, reworkRounds: 1 },
  });
  await work([], 'What is it?');
  expect(briefOf(chat)).not.toContain('tests fails');
  const kept = () => junior.store.records('slow-check', z.any()).list()[0].run;
  // Only an overlay lets a check run outside a task.
  if (await hasOverlays(junior, folder)) junior.engine.warm(folder);
  else
    await Array.fromAsync(
      checkFolder(junior.engine.services, folder, { levels: ['step'], signal: context.signal, onNotice() {} }),
    );
  await vi.waitUntil(kept, 30_000);
  await work([], 'Fix it.');
  expect(briefOf(chat)).toContain('tests fails now');
  put(folder, { 'rate.mjs': 'export const rate = () => 1;\n' });
  await work([], 'What is it now?');
  expect(briefOf(chat)).not.toContain('tests fails');
});

async function hasOverlays({ store }, folder) {
  const place = openPlace(openWorkspace(folder, store.blobs), store);
  return place.shell.overlays().finally(place.close);
}

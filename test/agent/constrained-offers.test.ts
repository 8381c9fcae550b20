import { expect, test } from 'vitest';
import type { ToolSpec } from '../../src/protocol/tools.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type Script, say, scriptedModel } from '../support/model.ts';

type Choice = { properties: { name?: { const: string }; arguments?: ToolSpec['parameters'] } };

/** For each request, the tools that its schema offers, with their arguments' names, and `message` if it may answer. */
async function offersOf(script: Script, files: Record<string, string>, planning: boolean, name = 'SmolLM2') {
  const model = await scriptedModel(script, { model: name });
  const chat = openJunior(model, { endpoint: { calls: 'constrained' } }).chat(scratch(files));
  await chat.send('Do it', { planning });
  await chat.approveAll();
  return model.requests.map(({ body }) => {
    const choices = body.response_format?.json_schema.schema.anyOf as Choice[];
    const calls = choices.map(({ properties: { name, arguments: args } }) => [
      name?.const ?? 'message',
      Object.keys(args?.properties ?? {}),
    ]);
    return Object.fromEntries(calls);
  });
}

test('paging is offered only once a result has been cut', async () => {
  const reads = ['short.txt', 'long.txt'].map((path) => call('read_file', { path }));
  const offers = await offersOf(
    [...reads, say('Read.')],
    { 'short.txt': 'a', 'long.txt': 'line\n'.repeat(20_000) },
    false,
  );
  expect(offers.map((offer) => offer.read_file)).toEqual([
    ['path'],
    ['path'],
    ['path', 'symbol', 'offset', 'limit', 'column'],
  ]);
});

test('a planner that repeats a call may still read or answer, and a step may plan again only after trouble', async () => {
  const read = call('read_file', { path: 'new.txt' });
  const search = call('search', { pattern: 'x' });
  const script = [read, read, call('plan', { steps: ['Look'] }), search, search, search, say('Seen.'), say('Done.')];
  const offers = await offersOf(script, {}, true);
  expect(offers[0]).not.toHaveProperty('run_command');
  expect(offers[1]).toHaveProperty('read_file');
  expect(Object.keys(offers[2])).toEqual([
    'read_file',
    'list_files',
    'search',
    'find_symbol',
    'run_command',
    'plan',
    'message',
  ]);
  expect(offers.slice(3, 7).map((offer) => 'plan' in offer)).toEqual([false, false, false, true]);
});

test('an edit is offered only once the model has looked at the project', async () => {
  const offers = await offersOf([call('search', { pattern: 'a' }), say('Seen.')], { 'a.txt': 'a' }, false);
  expect(offers.map((offer) => 'edit_file' in offer)).toEqual([false, true]);
});

test('a model whose profile does not ask for narrowing is offered everything, always', async () => {
  const write = call('write_file', { path: 'a', content: 'a' });
  const script = [call('plan', { steps: ['Write a'] }), write, write, say('Made.'), say('Done.')];
  const offers = await offersOf(script, {}, true, 'a-capable-model');
  expect(offers).toEqual(Array(5).fill(offers[0]));
  expect([Object.keys(offers[0]).length, offers[0].read_file]).toEqual([
    18,
    ['path', 'symbol', 'offset', 'limit', 'column'],
  ]);
});

test('a step opens with a call until the task has changed something', async () => {
  const write = call('write_file', { path: 'a', content: 'a' });
  const script = [
    call('plan', { steps: ['Write a', 'Look it over'] }),
    write,
    say('Made.'),
    say('Fine.'),
    say('Done.'),
  ];
  const offers = await offersOf(script, {}, true);
  expect(offers.map((offer) => 'message' in offer)).toEqual([true, false, true, true, true]);
});

test('a failed edit must be followed by a call, and a second one may be given up', async () => {
  const edit = (old_string: string) => call('edit_file', { path: 'a', old_string, new_string: 'z' });
  const offers = await offersOf([edit('x'), edit('y'), say('It is not there.')], { a: 'a' }, false);
  expect(offers.map((offer) => 'message' in offer)).toEqual([true, false, true]);
});

test('a step that writes the same file again can only end', async () => {
  const write = call('write_file', { path: 'a', content: 'a' });
  const offers = await offersOf(
    [call('plan', { steps: ['Write a'] }), write, write, say('Made.'), say('Done.')],
    {},
    true,
  );
  expect(offers[2]).toHaveProperty('write_file');
  expect(Object.keys(offers[3])).toEqual(['message']);
});

test('a folder that is in no repository has no history to inspect', async () => {
  const [offer] = await offersOf([say('So.')], {}, false);
  expect(['git_inspect' in offer, 'git_commit' in offer]).toEqual([false, true]);
});

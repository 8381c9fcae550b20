import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { independentCalls, upToTextCalls } from '../../src/agent/reply/ahead.ts';
import { OWN_TOOLS } from '../../src/tools/own-tools.ts';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, endless, hang, say, scriptedModel, together } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

const look = (path: string) => call('read_file', { path });
const write = (path: string) => call('write_file', { path, content: 'guess' });
const asText = (name: string, args: object) =>
  `<tool_call>\n${JSON.stringify({ name, arguments: args })}\n</tool_call>`;

async function worked(first: object) {
  const folder = scratch({ 'a.txt': 'real', 'b.txt': 'other' });
  const model = await scriptedModel([first, say('Done.')]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Go.');
  return { folder, model, ran: chat.events('tool.finished').map(({ call }) => call.name) };
}

test('the stream ends as soon as a write names a file whose read has no answer', async () => {
  const begun = call('write_file', '{"path":"./a.txt","content":"');
  const writing = { tool_calls: [{ index: 2, function: { arguments: `${Math.PI} ` } }] };
  const { folder, model, ran } = await worked({
    ...endless(writing, together(look('a.txt'), look('b.txt'), begun)),
    pieceMs: 20,
  });
  expect([ran, read(folder, 'a.txt')]).toEqual([['read_file', 'read_file'], 'real']);
  expect(lastTold(model)).toMatch(/^real\nother\n\nThe rest of your reply was dropped/);
  await vi.waitUntil(() => model.requests[0].aborted);
});

test.each([
  ['an invented result', '\n<tool_response>\ninvented'],
  ['its own account of the file', '\n\nThe file holds an invented line, and then a second invented line.'],
])('it ends after a call in text that is followed by %s', async (_, rest) => {
  const { model, ran } = await worked(hang({ text: asText('read_file', { path: 'a.txt' }) + rest, pieceSize: 8 }));
  expect(ran).toEqual(['read_file']);
  expect(JSON.stringify(model.requests[1].body)).not.toContain('invented');
});

test('independent calls all run, with no word about it', async () => {
  const command = call('run_command', { command: 'cat c.txt' });
  const { model, ran } = await worked(together(look('a.txt'), write('c.txt'), look('c.txt'), command, look('b.txt')));
  expect(ran).toHaveLength(5);
  expect(lastTold(model)).toBe('real\nCreated.\nguess\nguess\nother');
});

test.each([
  ['search, edit_file a', {}, 1],
  ['search, edit_file a', { a: 'hash' }, 2],
  ['search, write_file a, edit_file a', {}, 3],
  ['read_file a, delete_file a', {}, 1],
  ['read_file a, read_file b, plan', {}, 2],
  ['read_file a, read_file a', {}, 1],
  ['edit_file a, read_file a, edit_file b, finish_step', { b: 'hash' }, 4],
  ['edit_file a, run_command, finish_step', {}, 3],
])('of %s, with %j seen, %i stand', (written, seen, count) => {
  const calls = written.split(', ').map((one) => ({ name: one.split(' ')[0], path: one.split(' ')[1], whole: one }));
  expect(independentCalls(calls, OWN_TOOLS, seen)).toBe(count);
});

test('whatever the text, what is kept is its start, and ends with a call', async () => {
  const pieces = [
    asText('read_file', { path: 'a' }),
    '\n',
    ' ',
    '```\n',
    '<think>',
    '</think>',
    '<tool_response>',
    'Some words that go on for a while. ',
  ];
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 10 }), (parts) => {
      const kept = upToTextCalls(parts.join(''), OWN_TOOLS, false)?.content ?? '';
      expect(parts.join('').startsWith(kept) && /^$|<\/tool_call>\s*$/.test(kept)).toBe(true);
    }),
    { seed: 18, numRuns: 2_000 },
  );
});

import { Ajv } from 'ajv';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { listTools, replySchema, spellReply } from '../../../src/agent/reply/constrained.ts';
import { liveText } from '../../../src/agent/reply/live.ts';
import { MARKED, made, read, TOOLS, tool } from './replies.ts';

const readConstrained = (content: string, finish = 'stop') => read({ content, finish }, { calls: 'constrained' });

test('the schema allows a message or one call, with relative paths only', () => {
  const allows = new Ajv().compile(replySchema(TOOLS, { message: true }));
  expect(allows({ message: 'Done.' })).toBe(true);
  expect(allows({ name: 'read_file', arguments: { path: 'src/my файл.py', limit: 3 } })).toBe(true);
  for (const path of ['/home/user/a.py', '~/a', 'C:/a', 'a\\b', 'a"b', 'a\nb', '']) {
    expect(allows({ name: 'read_file', arguments: { path } })).toBe(false);
    expect(allows({ name: 'git_commit', arguments: { message: 'm', paths: [path] } })).toBe(false);
  }
  expect(allows({ name: 'read_file', arguments: {} })).toBe(false);
  expect(allows({ name: 'launch', arguments: {} })).toBe(false);
  expect(new Ajv().validate(replySchema(TOOLS, { message: false }), { message: 'Done.' })).toBe(false);
});

test("an outside tool's schema is reduced to what a grammar can hold, and its paths are its own affair", () => {
  const outside = tool('walk', { path: { type: 'string', pattern: '\\w+' }, tree: { $ref: '#' } }, ['path'], {
    server: 's',
  });
  const schema = replySchema([outside], { message: true });
  expect(JSON.stringify(schema)).not.toMatch(/\$ref|pattern/);
  expect(new Ajv().validate(schema, { name: 'walk', arguments: { path: '/a', tree: { path: 'b' } } })).toBe(true);
});

test('tools are listed one to a line', () => {
  expect(listTools([TOOLS[0], ...TOOLS.slice(-2)]).split('\n')).toEqual([
    'read_file(path, offset?: integer, limit?: integer): Does it.',
    'git_inspect(what: "status"|"diff"): Does it.',
    'git_commit(message, paths?: string[]): Does it.',
  ]);
});

test('a reply is written back as it was read', async () => {
  await fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => {
      const call = { name: 'write_file', arguments: { path: 'a', content: text } };
      for (const content of [call, { message: `A${text}` }].map((reply) => JSON.stringify(reply))) {
        const reply = readConstrained(content);
        expect(spellReply(reply.text, reply.calls)).toBe(content);
        expect(reply.repairs).toEqual([]);
      }
    }),
    { seed: 6 },
  );
});

test('markup inside a message is only text', () => {
  const message = MARKED.Hermes('delete_file', { path: 'a' });
  expect(readConstrained(JSON.stringify({ message }))).toMatchObject({ text: message, calls: [] });
});

test('a cut or empty reply has a fault', () => {
  expect(readConstrained('{"message":"It is', 'length')).toMatchObject({ text: 'It is', fault: 'cut-off' });
  expect(readConstrained('{"name":"write_file","arguments":{"content":"x')).toMatchObject({ fault: 'cut-off' });
  expect(readConstrained('{"message":""}').fault).toBe('empty');
});

test('thinking in front, or a server that ignores the schema, is still understood', () => {
  expect(readConstrained('<think>Hm.</think>{"message":"Four."}')).toMatchObject({ text: 'Four.', reasoning: 'Hm.' });
  expect(readConstrained('```json\n{"message":"Four."}\n```').text).toBe('Four.');
  expect(readConstrained('Four.').text).toBe('Four.');
  expect(made(readConstrained(MARKED.Hermes('list_files', {})))).toEqual([['list_files', {}]]);
});

test('a message shows as it streams, and a call does not', () => {
  const message = 'a "b"\n\\ 😀';
  const content = JSON.stringify({ message }).replace('😀', '\\ud83d\\ude00');
  for (let length = 0; length <= content.length; length++) {
    const { text } = liveText(content.slice(0, length), 'constrained');
    expect(message.startsWith(text) && text.isWellFormed()).toBe(true);
  }
  expect(liveText(content, 'constrained').text).toBe(message);
  expect(liveText('{"name":"read_file","argu', 'constrained').text).toBe('');
  expect(liveText('{"name":"read_file","argu', 'native').text).toBe('');
});

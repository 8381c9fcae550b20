import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { made, read, readCall, tool } from './replies.ts';

test.each([
  ['a trailing comma', '{"path":"a","content":"x",}', 'x'],
  ['raw line breaks and tabs', '{"path":"a","content":"x\n\ty\r\n"}', 'x\n\ty\r\n'],
  ["Python's quotes", `{'path': 'a', 'content': 'it\\'s "x"'}`, 'it\'s "x"'],
  ['triple quotes', '{"path":"a","content":"""say "x" now"""}', 'say "x" now'],
  ['bare keys and a comment', '{path: "a", // where\ncontent: "// kept"}', '// kept'],
  ['a missing comma', '{"path":"a" "content":"x"}', 'x'],
  ['a missing last brace', '{"path":"a","content":"x"', 'x'],
  ['a brace too many', '{"path":"a","content":"x"}}', 'x'],
  ['a code fence', '```json\n{"path":"a","content":"x"}\n```', 'x'],
  [
    'a backslash that escapes nothing',
    '{"path":"a","content":"import re\\nre.split(\'\\d\')"}',
    "import re\nre.split('\\d')",
  ],
  ['double encoding, with a raw line break inside', JSON.stringify('{"path":"a","content":"x\n\ty"}'), 'x\n\ty'],
  ['an empty object in front', '{}{"path":"a","content":"x"}', 'x'],
  ['the same object twice', '{"path":"a","content":"x"}{"path":"a","content":"x"}', 'x'],
])('JSON with %s is mended, and the repair recorded', (_, text, content) => {
  const reply = readCall('write_file', text);
  expect(made(reply)).toEqual([['write_file', { path: 'a', content }]]);
  expect(reply.repairs.map(({ kind }) => kind)).toEqual(['json']);
});

test.each([
  ['{"path":"a","content":"print("hi")"}', 'a quote inside a string'],
  ['{"path":"a","content":"x = "}"}', 'one object and nothing else'],
  ['{"path":"C:\\new\\dir"}', 'a backslash must be written as'],
  ['{"path":"a","content":"use \\bword\\w+ here"}', 'a backslash must be written as'],
  ['{"path":"a","path":"b"}', '"path" is given twice'],
  ['{"path":"a","content":...}', 'expected a value'],
  ['notes.txt', 'expected a value'],
  ['["a","x"]', 'one object'],
  [`{"a":${'['.repeat(100_000)}`, 'nested too deeply'],
])('arguments with no safe reading are refused with the fix (%#)', (text, fix) => {
  expect(readCall('write_file', text).calls).toEqual([
    { id: expect.any(String), name: 'write_file', args: {}, problem: expect.stringContaining(fix) },
  ]);
});

test.each([
  ['git_commit', '{"paths":"[\\"elm.md\\",\\"oak.md\\"]"}', { paths: ['elm.md', 'oak.md'] }],
  ['git_commit', '{"paths":"[id].tsx"}', { paths: ['[id].tsx'] }],
  ['git_commit', '{"paths":[2024]}', { paths: ['2024'] }],
  ['git_commit', '{"message":"m","paths":null}', { message: 'm' }],
  ['git_inspect', '{"what":"Status"}', { what: 'status' }],
  ['read_file', '{"path":["a"],"offset":"10","limit":"5.0"}', { path: 'a', offset: 10, limit: 5 }],
  ['read_file', '{"path":"a","limit":""}', { path: 'a' }],
  [
    'edit_file',
    '{"old_string":1.10,"new_string":12345678901234567890}',
    { old_string: '1.10', new_string: '12345678901234567890' },
  ],
  ['edit_file', '{"new_string":false,"replace_all":"True"}', { new_string: 'false', replace_all: true }],
  ['write_file', '{"path":"a","content":{"v": 1.0}}', { path: 'a', content: '{"v": 1.0}' }],
  ['write_file', '{"path":"a.json","content":["x"]}', { path: 'a.json', content: '["x"]' }],
  ['edit_file', '{"file_path":"a","oldString":"x","new_str":"y"}', { path: 'a', old_string: 'x', new_string: 'y' }],
  ['read_file', '{"arguments":{"path":"a"}}', { path: 'a' }],
])('%s %s is fitted to the schema', (name, text, args) => {
  const reply = readCall(name, text);
  expect(made(reply)).toEqual([[name, args]]);
  expect(reply.repairs).not.toEqual([]);
});

test.each([
  ['write_file', { path: 'a.json', content: '["x"]' }],
  ['write_file', { path: 'a', content: null }],
  ['write_file', { path: 'a', content: ['one', 'two'] }],
  ['write_file', { path: { at: 'a' } }],
  ['read_file', { path: 'a', limit: '2.5', offset: '007' }],
  ['read_file', { path: 'a', limit: '12345678901234567891' }],
  ['read_file', { file: 'a', filename: 'b' }],
  ['read_file', { path: 'a', file: 'b' }],
  ['edit_file', { replace_all: 'no' }],
  ['git_commit', { paths: '["elm.md", "oa' }],
])('%s %j is left as written', (name, args) => {
  expect(readCall(name, JSON.stringify(args))).toMatchObject({ calls: [{ name, args }], repairs: [] });
});

test("an outside tool's references, unions and nested lists guide the types", () => {
  const edit = { type: 'object', properties: { line: { anyOf: [{ type: 'integer' }, { type: 'null' }] } } };
  const patch = tool('patch', { edits: { type: 'array', items: { $ref: '#/$defs/edit' } } }, [], { server: 's' });
  patch.parameters.$defs = { edit };
  const reply = readCall('patch', JSON.stringify({ edits: '[{"line":"3"},{"line":null}]' }), { tools: [patch] });
  expect(made(reply)).toEqual([['patch', { edits: [{ line: 3 }, { line: null }] }]]);
});

test('a tool name is corrected only when one tool can be meant', () => {
  const named = (name: string, tools?: ReturnType<typeof tool>[]) =>
    readCall(name, '{}', tools && { tools }).calls[0].name;
  for (const name of ['ReadFile', 'functions.read_file', 'read-files', 'read_file<|channel|>commentary']) {
    expect(named(name)).toBe('read_file');
  }
  expect(named('list_dir')).toBe('list_files');
  expect(named('remove')).toBe('remove');
  expect(named('GetItem', [tool('get_item', {}, []), tool('get_items', {}, [])])).toBe('GetItem');
});

test('a cut-off reply makes no call, not even the whole ones before the cut', () => {
  const whole = { name: 'delete_file', arguments: '{"path":"a"}' };
  const cutOff = { fault: 'cut-off', calls: [] };
  for (const text of ['{"path":"a","content":"LIMIT = 12', '{"path":"a","limit":1', '{"paths":["a"', '{"path":"a",']) {
    expect(read({ calls: [whole, { name: 'write_file', arguments: text }], finish: 'tool_calls' })).toMatchObject(
      cutOff,
    );
  }
  expect(read({ calls: [whole], finish: 'length' })).toMatchObject(cutOff);
  expect(read({ calls: [whole], finish: 'tool_calls', usage: { prompt: 9, output: 1_000 } })).toMatchObject(cutOff);
});

test('a reply that is no answer has a fault', () => {
  expect(read({ content: ' \n' }).fault).toBe('empty');
  expect(read({ content: '<think>Hm' }).fault).toBe('empty');
  expect(read({ reasoning: 'Hm', finish: 'length' }).fault).toBe('thinking-limit');
  expect(read({ content: 'It is', finish: 'length' })).toMatchObject({ text: 'It is', fault: 'cut-off' });
  expect(read({ content: 'no '.repeat(9_000), finish: 'runaway' }).text.length).toBeLessThan(300);
  expect(readCall('', '{"path":"a"}').fault).toBe('malformed');
});

test('ids are nine letters and digits, unique across a chat, and the same on replay', () => {
  const calls = Array.from({ length: 120 }, (_, at) => ({
    id: 'same',
    name: 'list_files',
    arguments: `{"path":"${at}"}`,
  }));
  const idsOf = (turn: number) => read({ calls }, { turn }).calls.map(({ id }) => id);
  const ids = [0, 1, 2, 999_999, 1_000_000, 70_000_000].flatMap(idsOf);
  expect(new Set(ids).size).toBe(720);
  expect(ids.filter((id) => !/^[a-z\d]{9}$/.test(id))).toEqual([]);
  expect(idsOf(1)).toEqual(idsOf(1));
});

test('valid JSON comes through unchanged', async () => {
  await fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue({ stringUnit: 'binary' })), fc.nat(2), (args, indent) => {
      const text = JSON.stringify(args, null, indent);
      const reply = readCall('anything', text);
      expect(JSON.stringify(reply.calls[0].args)).toBe(JSON.stringify(args));
      expect(reply.repairs).toEqual([]);
    }),
    { seed: 3, numRuns: 400 },
  );
});

const CODE = fc.string({ unit: fc.constantFrom(...'ab1 \n\t"\'\\{}[],:/é😀'), minLength: 1, maxLength: 30 });

test('a repair never changes the content', async () => {
  const slips = [
    (text: string) => text.replace('"path"', 'path'),
    (text: string) => text.replace(/\\./g, (pair) => (pair === '\\n' ? '\n' : pair === '\\t' ? '\t' : pair)),
    (text: string) => JSON.stringify(text),
  ];
  await fc.assert(
    fc.property(CODE, fc.constantFrom('}', ',}', '', '}}'), fc.subarray(slips), (content, ending, chosen) => {
      const text = chosen.reduce((so, slip) => slip(so), JSON.stringify({ path: 'a', content }).slice(0, -1) + ending);
      expect(made(readCall('write_file', text))).toEqual([['write_file', { path: 'a', content }]]);
    }),
    { seed: 4, numRuns: 600 },
  );
});

test('arguments that end inside a string are cut off', async () => {
  await fc.assert(
    fc.property(CODE, fc.nat(), (content, at) => {
      const inside = JSON.stringify(content).slice(1, -1);
      const text = `{"path":"a","content":"${inside.slice(0, at % (inside.length + 1))}`;
      expect(readCall('write_file', text)).toMatchObject({ fault: 'cut-off', calls: [] });
    }),
    { seed: 5, numRuns: 600 },
  );
});

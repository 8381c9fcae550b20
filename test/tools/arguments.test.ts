import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { OWN_TOOLS } from '../../src/tools/own-tools.ts';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type ScriptedReply, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { toolsIn } from '../workspace/support.ts';

const ROWS = 'one\nTwo\nthree\nfour\n';
const project = () => scratch({ rows: ROWS, 'site/rows': ROWS, 'site/deep/a': '' });

async function told(folder: string, reply: ScriptedReply, calls: 'native' | 'constrained' = 'native') {
  const model = await scriptedModel([reply, say('Done.')]);
  await openJunior(model, { endpoint: { calls } }).chat(folder).work('Go');
  return lastTold(model, 1);
}

test.each<[string, Record<string, unknown>, string]>([
  ['read_file', { path: 'rows', start_line: 2, end_line: 3 }, '[lines 2-3 of 4]\nTwo\nthree\n['],
  [
    'read_file',
    { target_file: 'rows', view_range: [3, -1], explanation: 'To see the end' },
    '[lines 3-4 of 4]\nthree\nfour\n',
  ],
  ['read_file', { path: 'rows', end_line: 1, encoding: null }, 'one\n['],
  ['read_file', { path: 'rows', offset: 3, end_line: 2 }, 'Lines 3 to 2 are no range'],
  ['search', { query: 'two', include: 'site/*', '-n': true, output_mode: 'content' }, 'site/rows\n2: Two'],
  ['search', { pattern: 'two', path: 'rows', case_sensitive: true }, 'No matches.'],
  ['search', { pattern: 'ONE', path: 'rows', '-i': true }, 'rows\n1: one'],
  ['search', { pattern: 'o.e', path: 'rows', literal: true }, 'No matches.'],
  ['list_files', { pattern: 'a' }, 'site/deep/a'],
  ['list_files', { path: 'site', recursive: false }, 'site/deep/\nsite/rows'],
  ['delete_file', { path: 'site', recursive: false }, 'site is a folder'],
  [
    'read_file',
    { path: 'rows', lines: 2 },
    'read_file was not run: it has no `lines`. It takes path, symbol, offset, limit, column.',
  ],
  ['read_file', { path: 'rows', file_path: 'site/rows' }, 'read_file was not run: it has no `file_path`'],
  ['git_commit', { message: 'Add', description: 'The body' }, 'git_commit was not run: it has no `description`'],
])('to any client, %s %j is honoured or refused by name', async (name, args, start) => {
  const { text } = await (await toolsIn(project())).call(name, args);
  expect(text.slice(0, start.length)).toBe(start);
});

const stray = { path: 'rows', content: 'five\n', append: true };
const { append, ...known } = stray;
test.each<[string, ScriptedReply, ('native' | 'constrained')?]>([
  ['a native call', call('write_file', stray)],
  ['a constrained call', call('write_file', stray), 'constrained'],
  ['a call as text', say(`<tool_call>${JSON.stringify({ name: 'write_file', arguments: stray })}</tool_call>`)],
  [
    'a brace closed early',
    say(`<tool_call>${JSON.stringify({ name: 'write_file', arguments: known, append })}</tool_call>`),
  ],
])('an unknown argument stops %s', async (_, reply, calls) => {
  const folder = project();
  expect(await told(folder, reply, calls)).toContain('`append`');
  expect(read(folder, 'rows')).toBe(ROWS);
});

test('a range between tags, where every value is text, is honoured', async () => {
  const tags = Object.entries({ path: 'rows', start_line: 2, end_line: 2 }).map(
    ([key, value]) => `<parameter=${key}>${value}</parameter>`,
  );
  expect(await told(project(), say(`<tool_call><function=read_file>${tags.join('')}</function></tool_call>`))).toMatch(
    /^\[lines 2-2 of 4\]\nTwo\n\[/,
  );
});

test('a patch for a tool that is not there gets the tools that are, and no advice on JSON', async () => {
  const folder = project();
  const text = await told(folder, call('apply_patch', '*** Begin Patch\n*** Delete File: rows\n*** End Patch'));
  expect(text).toMatch(/^There is no tool named apply_patch\..*edit_file/);
  expect(existsSync(join(folder, 'rows'))).toBe(true);
});

test('an unlisted argument is one that its tool has, and costs no request anything', async () => {
  const model = await scriptedModel([say('Hello.')]);
  const settings = { languageServers: { python: { command: 'pyright-langserver' } } };
  await openJunior(model, { settings })
    .chat(scratch({ 'a.py': '' }))
    .work('Hello');
  const schemaAt = (schema, path) => path.split('.').reduce((at, name) => (at?.items ?? at)?.properties[name], schema);
  for (const { name, args, unlisted = [] } of OWN_TOOLS) {
    const sent = model.requests[0]?.body.tools?.find((tool) => tool.function.name === name).function.parameters;
    const whole = z.toJSONSchema(args, { io: 'input' });
    expect(unlisted.filter((it) => !schemaAt(whole, it) || schemaAt(sent, it))).toEqual([]);
  }
});

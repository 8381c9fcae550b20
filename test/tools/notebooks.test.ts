import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { notebookIn, readCells, textOfCells } from '../../src/tools/files/notebook.ts';
import { cellSplice } from '../../src/tools/files/notebook-json.ts';
import { spliced } from '../../src/workspace/splice.ts';
import { linesOf } from '../../src/workspace/text.ts';
import { read, scratch } from '../support/folders.ts';
import { toolsIn } from '../workspace/support.ts';

const path = 'pond.ipynb';
const CELLS = [
  { cell_type: 'markdown', id: 'a', metadata: {}, source: ['# Étang\n', 'Some code.'] },
  {
    cell_type: 'code',
    execution_count: 4,
    id: 'b',
    metadata: { tags: ['keep'] },
    outputs: [
      { name: 'stdout', output_type: 'stream', text: ['10%\r100%\n', '\u001b[1mdepth = 3\u001b[0m\n'] },
      { data: { 'image/png': 'depthAAAA', 'text/plain': ['<Figure>'] }, metadata: {}, output_type: 'display_data' },
    ],
    source: ['é = "\\d"\n', 'depth = 3'],
  },
];
const SHOWN = `[cell 1: markdown]
# Étang
Some code.
[cell 2: code]
é = "\\d"
depth = 3
[output of cell 2]
100%
depth = 3
<Figure>
(image/png)
`;

/** With spellings that parsing and printing again would lose. */
function saved(indent: number | string = 1) {
  const notebook = { cells: CELLS, metadata: { kernel: 'python3', scale: 7 }, nbformat: 4, nbformat_minor: 5 };
  return `${JSON.stringify(notebook, null, indent)}\n`.replace('é', '\\u00e9').replace(/7(?=\s*\})/, '7.0');
}

async function pond(json = saved()) {
  const folder = scratch({ [path]: json });
  const { call } = await toolsIn(folder);
  return {
    call,
    edit: (old_string: string, new_string: string, more = {}) =>
      call('edit_file', { path, old_string, new_string, ...more }),
    text: () => read(folder, path),
    cells: (name = path) => JSON.parse(read(folder, name)).cells,
  };
}

test('a notebook is read and searched by cell, with the same line numbers', async () => {
  const { call } = await pond();
  expect((await call('read_file', { path })).text).toBe(SHOWN);
  expect((await call('search', { pattern: '^depth' })).text).toBe(
    `${path}\n6 (cell 2): depth = 3\n9 (cell 2): depth = 3`,
  );
  expect((await call('read_file', { path, offset: 6, limit: 1 })).text).toMatch(/^\[lines 6-6 of 11\]\ndepth = 3\n/);
  expect((await call('search', { pattern: 'python3' })).text).toBe(`No matches but in notebooks' JSON: ${path}.`);
});

test.each([
  ['Jupyter', saved(), '\n    '],
  ['tabs', saved('\t'), '\n\t\t\t\t'],
  ['one line', saved(0), ''],
  ['Windows', `\ufeff${saved(2).replaceAll('\n', '\r\n')}`, '\r\n        '],
])('an edit of a cell keeps every other byte, in the layout of %s', async (_, json, gap) => {
  const { edit, text } = await pond(json);
  expect((await edit('depth = 3', 'unit = "m"\ndepth = 4')).text).toBe(
    'Edited. The saved output is from before this edit.',
  );
  expect(text()).toBe(json.replace('"depth = 3"', `"unit = \\"m\\"\\n",${gap}"depth = 4"`));
});

test('headings add, retype and remove cells, and the others keep their ids and outputs', async () => {
  const { edit, cells, text } = await pond();
  expect((await edit('Some code.', 'Some code.\n[cell 2: code]\nimport os')).text).toContain('3 cells');
  const added = { cell_type: 'code', execution_count: null, metadata: {}, outputs: [], source: ['import os'] };
  expect(cells()).toEqual([CELLS[0], { ...added, id: expect.stringMatching(/^\w{8}$/) }, CELLS[1]]);
  await edit('[cell 2: code]\nimport os\n', '');
  expect(text()).toBe(saved());

  await edit('depth = 3', 'depth = 3\n[cell: markdown]\nAfter');
  expect(cells()[1]).toEqual(CELLS[1]);
  await edit('[cell 2: code]', '[cell 2: raw]');
  expect(cells()[1]).toEqual({ cell_type: 'raw', id: 'b', metadata: { tags: ['keep'] }, source: CELLS[1]?.source });
});

test('replacing everywhere leaves headings and outputs alone, and an output can only be removed whole', async () => {
  const { edit, cells } = await pond();
  await edit('code', 'text', { replace_all: true });
  expect(cells()).toEqual([{ ...CELLS[0], source: ['# Étang\n', 'Some text.'] }, CELLS[1]]);
  expect((await edit('(image/png)', '(image/png)\nlost = True')).text).toContain('Nothing was written');
  await edit(SHOWN.slice(SHOWN.indexOf('[output')), '');
  expect(cells()[1]).toEqual({ ...CELLS[1], outputs: [] });
});

test('write_file takes cells as text or a whole notebook, and no write leaves an invalid one', async () => {
  const { call, edit, cells, text } = await pond();
  const write = (content: string, name = path) => call('write_file', { path: name, content });
  expect((await write(SHOWN)).text).toContain('No change');
  for (const refused of [
    await write('print(1)\n'),
    await write('print(1)\n', 'new.ipynb'),
    await write(saved().replace('"execution_count": 4,', '')),
    await edit('"python3"', 'python3'),
  ])
    expect(refused).toMatchObject({ failed: true, text: expect.stringContaining('invalid notebook') });
  expect(text()).toBe(saved());

  await edit('python3', 'julia');
  expect(text()).toBe(saved().replace('python3', 'julia'));
  await write('[cell: code]\né = "\\d"\ndepth = 3\n[cell: markdown]\n# Étang\nSome code.\n');
  expect(cells()).toEqual(CELLS.toReversed());
  await write('[cell: markdown]\nHello\n', 'new.ipynb');
  expect(cells('new.ipynb')).toEqual([
    { cell_type: 'markdown', id: expect.any(String), metadata: {}, source: ['Hello'] },
  ]);
});

test('a notebook with a conflict in it is plain text, and can be mended in steps', async () => {
  const { call, edit, text } = await pond(`<<<<<<< ours\n${saved()}=======\n`);
  expect((await call('read_file', { path })).text).toBe(text());
  await edit('<<<<<<< ours\n', '');
  await edit('=======\n', '');
  expect(text()).toBe(saved());
});

test('any cells come back from their text, and any cells can take their place', () => {
  const unit = fc.constantFrom('a', '\n', '"', '\\', ' ', '😀', '\u2028', '[cell 1: code]', '[output of cell 1]');
  const cell = fc.record({ type: fc.constantFrom('code', 'markdown', 'raw'), source: fc.string({ unit }) });
  const cells = fc.array(cell, { maxLength: 4 });
  const property = fc.property(cells, cells, fc.nat(2), fc.boolean(), (first, second, indent, split) => {
    const jsonOf = (them: typeof first) => {
      const stored = them.map(({ type, source }) => ({ cell_type: type, source: split ? linesOf(source) : source }));
      return JSON.stringify({ cells: stored, nbformat: 4 }, null, indent);
    };
    const open = (json: string) => notebookIn(path, json) ?? expect.unreachable(json);
    const json = jsonOf(first);
    const rewritten = (them: typeof first) =>
      spliced(json, [cellSplice(json, open(json), readCells(textOfCells(open(jsonOf(them)))), true)]);
    expect(rewritten(first)).toBe(json);
    expect(open(rewritten(second)).cells).toMatchObject(second);
  });
  return fc.assert(property, { seed: 1, numRuns: 300 });
});

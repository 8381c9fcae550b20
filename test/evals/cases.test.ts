import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { findCases, selectCases } from '../../src/evals/find-cases.ts';
import { matches } from '../../src/evals/matcher.ts';
import { parseCase } from '../../src/evals/read-case.ts';
import { Selection } from '../../src/protocol/evals.ts';
import { scratch } from '../support/folders.ts';
import { caseFolder, HELLO, load } from './support.ts';

describe('reading', () => {
  const given = { ...HELLO, request: 'Создай файл\n第二行\n', files: { 'a.txt': 'one\ntwo // three\n' } };
  const [yaml, json] = [stringify(given), JSON.stringify(given, null, '\t')];
  const crlf = (text: string) => text.replaceAll('\n', '\r\n');
  const utf16 = (text: string) => Buffer.from(`\ufeff${crlf(text)}`, 'utf16le');

  test.each([
    ['x.yml', `\ufeff${crlf(yaml)}`],
    ['x.YAML', utf16(yaml)],
    ['x.yaml', `---\n${yaml}`],
    ['x.json', json],
    ['x.json', `\ufeff${crlf(json)}`],
    ['x.json', utf16(json).swap16()],
    ['x.json', `// Mine\n${json.replace(/\n}$/, ', /* last */\n}')}`],
  ])('a case is the same however %s was saved (%#)', (name, content) => {
    const [clean] = load(scratch({ 'x.yaml': yaml }));
    expect(load(scratch({ [name]: content }))).toEqual([{ ...clean, file: expect.stringContaining(name) }]);
  });

  test.each([
    ['x.json', `\`\`\`json\n${json}\n\`\`\``, 'x.json:1: Remove the Markdown code fence'],
    ['x.yaml', yaml.replace('level: ', 'level:\u00a0'), 'no-break space'],
  ])('what was pasted into %s by mistake is named', (name, text, cause) => {
    expect(parseCase(name, text).problems).toEqual([expect.stringContaining(cause)]);
  });

  test('a starting folder is read in, and its own JSON files are not taken for cases', () => {
    const folder = scratch({
      'one.yaml': stringify({ ...HELLO, folder: 'start', files: { 'b.txt': 'over' } }),
      'start/package.json': '{}',
      'start/b.txt': 'under',
      'start/logo.png': Buffer.from([0x89, 0, 1]),
    });
    expect(load(folder).map(({ files }) => files)).toEqual([
      { 'package.json': '{}', 'b.txt': 'over', 'logo.png': { base64: 'iQAB' } },
    ]);
  });

  test('a missing path and two cases of one name are reported', () => {
    const folder = caseFolder({ a: { ...HELLO, name: 'same' }, b: { ...HELLO, name: 'same' } });
    expect(findCases([folder, join(folder, 'gone')]).problems).toEqual([
      `${join(folder, 'gone')}: There is no such file or folder.`,
      `${join(folder, 'b.yaml')}: name: ${join(folder, 'a.yaml')} is also named same.`,
    ]);
  });

  test('cases are selected by level, tag and name', () => {
    const unit = { level: 'unit', call: { tool: 'list_files' }, tags: ['x'] };
    const cases = load(
      caseFolder({ 'fix-a': { ...HELLO, tags: ['x'] }, 'fix-b': { ...HELLO, tags: ['x', 'y'] }, unit }),
    );
    const names = (selection: Partial<Selection>) =>
      selectCases(cases, Selection.parse(selection)).map(({ name }) => name);
    expect(names({ levels: ['unit'] })).toEqual(['unit']);
    expect(names({ tags: ['x'], withoutTags: ['y'] })).toEqual(['fix-a', 'unit']);
    expect(names({ names: ['fix-*'], tags: ['y'] })).toEqual(['fix-b']);
  });
});

describe('a mistake is reported with its file, line and field', () => {
  const task = 'level: task\nrequest: Hi\n';
  test.each([
    ['level: big', /^c.yaml:1: level: It must be unit, task or journey/],
    ['level: task\nexpect: { steps: 1 }', /^c.yaml:1: request: It is missing/],
    [`${task}expect:\n  steps: 1\n  step: 3`, /^c.yaml:5: expect.step: There is no such field/],
    [`${task}expect:\n  steps: many`, /^c.yaml:4: expect.steps: .*expected number/],
    [`${task}expect:\n  calls:\n    - read_file\n    - [1]`, /^c.yaml:6: expect.calls\[1\]: Expected string or object/],
    [
      `${task}expect:\n  calls: [{ tool: search, args: { path: { has: a } } }]`,
      /expect.calls\[0\].args.path.has: There is no/,
    ],
    [`${task}expect:\n  files: { a.txt: { matches: "(" } }`, /expect.files\["a.txt"\].matches: Invalid regular/],
    [`${task}expect:\n  forbidden: [delete_fil]`, /expect.forbidden\[0\]: .*Did you mean delete_file/],
    [`${task}expect: { steps: 1 }\nfiles: { ../up.txt: x }`, /^c.yaml:4: files\["..\/up.txt"\]: A path is relative/],
    [`${task}expect: { steps: 1 }\nfiles: { a: x, a/b: y }`, /files\["a\/b"\]: a cannot be both/],
    [`${task}expect: { steps: 1 }\nfolder: nowhere-at-all`, /^c.yaml:4: folder: There is no folder/],
    [`${task}expect: { steps: 1 }\nlimits: { callsPerTask: 0.5 }`, /limits.callsPerTask: /],
    [`${task}expect: { hidden: { a: b } }`, /expect.hidden: No command uses/],
    [
      `${task}expect: { steps: 1 }\ntools: [{ name: a, description: b, results: [{}] }]`,
      /tools\[0\].results\[0\]: Give one/,
    ],
    [task, /expect: The case expects nothing/],
    ['level: unit\ncall: { tool: search }\nexpect: { steps: 2 }', /expect.steps: It judges a model/],
    [`${task}request: Again`, /^c.yaml:3: Map keys must be unique/],
    [`${task}---\n${task}`, /^c.yaml:3: A file holds one case/],
    ['', /^c.yaml:1: A case is one object/],
  ])('%j', (text, problem) => {
    expect(parseCase('c.yaml', text).problems).toContainEqual(expect.stringMatching(problem));
  });

  test('in JSON too', () => {
    const text = JSON.stringify({ ...HELLO, tags: ['a', 7] }, null, 2);
    const line = text.split('\n').indexOf('    7') + 1;
    expect(parseCase('c.json', text).problems).toEqual([expect.stringContaining(`c.json:${line}: tags[1]: `)]);
  });

  test('any text, and any value in any field, gives a case or a reason', async () => {
    const fields = fc.constantFrom('level', 'request', 'expect', 'files', 'tools', 'servers', 'limits', 'decisions');
    const altered = fc.tuple(fields, fc.jsonValue()).map(([field, value]) => stringify({ ...HELLO, [field]: value }));
    await fc.assert(
      fc.property(fc.oneof(fc.string({ unit: 'binary' }), altered), (text) => {
        const reading = parseCase('c.yaml', text);
        expect(reading.problems.length === 0).toBe(reading.case !== undefined);
        for (const problem of reading.problems) expect(problem).toMatch(/^c\.yaml:\d+: ./);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

test.each([
  [3, 3, '3'],
  [{ contains: ['a', 'b'], lacks: 'c' }, 'ba', 'abc'],
  [{ contains: 'ПРИВЕТ', ignoreCase: true }, 'привет', 'пока'],
  [{ matches: '^b$' }, 'a\nb\n', 'ab'],
  [{ oneOf: [1, [2]] }, [2], 2],
  [{ equals: { a: null } }, { a: null }, {}],
  [{ min: 1, max: 3 }, 3, '2'],
  [{ lacks: 'x' }, '', undefined],
])('the matcher %j takes %j and not %j', (matcher, fits, other) => {
  expect([matches(matcher, fits), matches(matcher, other)]).toEqual([true, false]);
});

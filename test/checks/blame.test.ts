import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { blame, type Edited } from '../../src/checks/blame.ts';
import { failuresIn } from '../../src/checks/failures.ts';
import { linesOf } from '../../src/checks/output.ts';
import { readReport } from '../../src/checks/reports.ts';
import type { Reading } from '../../src/checks/run.ts';

const failing = (output: string, rest: Partial<Reading> = {}): Reading => ({
  verdict: 'failed',
  lines: linesOf(output, '/project'),
  output,
  ms: 0,
  exitCode: 1,
  ...rest,
});

function judge(now: string, before: string, edit?: Partial<Edited>, faithful = true) {
  const edited = edit && { path: 'a.py', from: 'a.py', before: '', after: '', ...edit };
  const editOf = (path: string) => ([edited?.path, edited?.from].includes(path) ? edited : undefined);
  const { status, blocks } = blame(failing(now), { reading: failing(before), faithful }, editOf);
  return status === 'failed' ? blocks.flat() : status;
}

const named = (output: string) =>
  failuresIn(linesOf(output, '/project')).failures.map((one) =>
    one.kind === 'test' ? one.id : `${one.path}:${one.line} ${one.rule}`.trim(),
  );

test.each([
  ['FAILED t.py::test_rate[1 - 5] - assert 20 == 5\nERROR u.py', ['t.py::test_rate[1 - 5]', 'u.py']],
  ['FAIL: test_a (t.Case.test_a)\n  File "t.py", line 3', ['test_a (t.Case.test_a)']],
  ['packages/a test:  FAIL  a.test.ts > sums > 1\npackages/a test:  ❯ a.test.ts:5:3', ['a.test.ts > sums > 1']],
  ['FAIL src/a.test.js (5.1 s)\n  ● sums › 1\n  ● Console\n  ● sums › 1', ['src/a.test.js > sums › 1']],
  ["not ok 3 - one 1\n  ---\n  location: '/project/a.test.js:1:62'", ['a.test.js > one 1']],
  ['test at a.test.js:1:62\n✖ one 1 (1.23791ms)\n  Error: x', ['a.test.js > one 1']],
  ['--- FAIL: TestA (0.00s)\n    a_test.go:7: wrong\nFAIL\nFAIL\tcalc/sub\t0.003s', ['calc/sub > TestA']],
  ["---- tests::adds stdout ----\nthread 'tests::adds' panicked at src/lib.rs:9:5:", ['tests::adds']],
  ['---- src/lib.rs - add (line 12) stdout ----', ['src/lib.rs - add']],
  [
    '[ERROR] Tests run: 2, Failures: 1, Time elapsed: 0.1 s <<< FAILURE! -- in a.ATest\n[ERROR] a.ATest.adds -- Time elapsed: 0.01 s <<< FAILURE!',
    ['a.ATest.adds'],
  ],
  ['ATest > adds() FAILED\n    AssertionFailedError at ATest.java:9', ['ATest > adds()']],
  ['1) A\\BTest::testAdds with data set #2 (1, 2)\n/project/BTest.php:9', ['A\\BTest::testAdds with data set #2']],
  ['  Failed Calc.Tests.Adds(a: 1) [3 ms]', ['Calc.Tests.Adds(a: 1)']],
  ["src/my file.ts(3,1): error TS2304: Cannot find name 'x'.", ['src/my file.ts:3 TS2304']],
  ['/project/A.cs(3,1): error CS0103: No x [/project/a.csproj]', ['A.cs:3 CS0103']],
  ['[ERROR] /project/src/A.java:[3,9] cannot find symbol', ['src/A.java:3']],
  ['a.py:4: error: Wrong type  [arg-type]\na.py:4: note: See the manual', ['a.py:4 arg-type']],
  ['F401 [*] `os` imported but unused\n --> a.py:1:8\n  |', ['a.py:1 F401']],
  ['error[E0425]: cannot find value `c`\n --> src/lib.rs:4:9', ['src/lib.rs:4 E0425']],
  ["/project/a.js\n  2:7  error  'b' is never used  no-unused-vars", ['a.js:2 no-unused-vars']],
  ['a.ts:1:1 lint/suspicious/noDebugger  FIXABLE  ━━━━━━\n  × Unexpected.', ['a.ts:1 lint/suspicious/noDebugger']],
  ['Listening on http://localhost:3000: ready\n12:30:01 started\n    at f (a.js:1:2)', []],
])('knows the failures in printed output (%#)', (output, failures) => {
  expect(named(output)).toEqual(failures);
});

test('a case that was mended does not excuse one that broke', () => {
  const broke = 'FAILED t.py::test_rate[1-5] - assert 20 == 5';
  expect(judge(broke, 'FAILED t.py::test_rate[10-20] - assert 5 == 20')).toEqual([broke]);
  expect(judge(broke, 'FAILED t.py::test_rate[1-5] - TypeError')).toBe('inherited');
});

test('of like diagnostics, the one on the new line is the new one', () => {
  const todo = (...lines: number[]) => lines.map((line) => `a.py:${line}:1: T001 to-do`).join('\n');
  const before = 'a # TODO\nb # TODO\n';
  expect(judge(todo(1, 2, 3), todo(1, 2), { before, after: `c # TODO\n${before}` })).toEqual([todo(1)]);
  expect(judge(todo(2, 4), todo(1, 2), { before: `${before}x\n`, after: 'a\nb # TODO\nx\nc # TODO\n' })).toEqual([
    todo(4),
  ]);
});

test('a diagnostic stays old when its line moves, is reworded, or its file is renamed', () => {
  const long = (path: string, line: number, width: number) => `${path}:${line}:80: E501 Line too long (${width} > 79)`;
  const before = 'long\na\nb\nc\n';
  expect(judge(long('a.py', 4, 90), long('a.py', 1, 90), { before, after: 'a\nb\nc\n  long\n' })).toBe('inherited');
  expect(judge(long('a.py', 1, 95), long('a.py', 1, 90), { before, after: 'longer\na\nb\nc\n' })).toBe('inherited');
  expect(judge(long('b.py', 1, 90), long('a.py', 1, 90), { path: 'b.py', before, after: before })).toBe('inherited');
});

test('another complaint on a rewritten line is new, and a new warning beside an old error is not held', () => {
  const unused = (name: string) => `a.py:1:8: F401 \`${name}\` imported but unused`;
  expect(judge(unused('sys'), unused('os'), { before: 'import os\n', after: 'import sys\n' })).toEqual([unused('sys')]);
  expect(judge('a.c:1:1: error: x\na.c:2:1: warning: y', 'a.c:1:1: error: x')).toBe('inherited');
});

test('output with no identity is new only where all of the old output came again', () => {
  expect(judge('TODO in a\nTODO in b', 'TODO in a')).toEqual(['TODO in b']);
  expect(judge('error: no tunnel for kqz', 'error: no tunnel for wpa')).toBe('unknown');
  expect(judge('wrong fee for 1 kg', 'wrong fee for 10 kg')).toBe('unknown');
  expect(judge('rates\nerror: 2 failed', 'rates\nerror: 1 failed')).toBe('unknown');
  expect(judge('error: gave up after 3.1s', 'error: gave up after 2s')).toBe('inherited');
});

test('nobody is blamed for a test that the earlier run never reached', () => {
  const stopped = 'FAILED t.py::test_a\n!!! stopping after 1 failures !!!';
  expect(judge('FAILED t.py::test_b', stopped)).toBe('unknown');
  expect(judge('FAILED t.py::test_b', 'a.py:1:1: F401 unused')).toBe('unknown');
});

test('a test that passed before is new, though the run now ends before it gets to the old failure', () => {
  const broke = ' FAIL  a.test.ts > adds';
  const before =
    'core test:  ✓ a.test.ts (3 tests)\nui test:  FAIL  b.test.ts > draws\nERR_PNPM_RECURSIVE_RUN_FIRST_FAIL';
  expect(judge(`core test: ${broke}`, before)).toEqual([broke]);
});

test('with no true baseline, only a fault in a new file counts', () => {
  expect(judge('FAILED t.py::test_a', 'FAILED t.py::test_a', undefined, false)).toBe('unknown');
  const created = { path: 'n.py', from: 'n.py', before: null, after: '' };
  const without = (output: string) =>
    blame(failing(output), { missing: 'Too large.' }, (path) => (path === 'n.py' ? created : undefined));
  expect(without('FAILED t.py::test_a')).toMatchObject({
    status: 'unknown',
    why: expect.stringContaining('Too large.'),
  });
  expect(without('a.py:1:1: E1 old\nn.py:1:1: E2 new')).toMatchObject({
    status: 'failed',
    blocks: [['n.py:1:1: E2 new']],
  });
});

test('a crash after an old failure is not passed off as that failure', () => {
  const old = 'FAILED t.py::test_a';
  const { status } = blame(failing(old, { exitCode: 139 }), { reading: failing(old), faithful: true }, () => undefined);
  expect(status).toBe('unknown');
  expect(judge(`${old}\n⎯⎯⎯ Unhandled Rejection ⎯⎯⎯`, old)).toBe('unknown');
  expect(judge('a.c:1:1: warning: x\nld: error: no main', 'a.c:1:1: warning: x\nld: error: no libz')).toBe('unknown');
});

test('a task that keeps the tests from starting is blamed, though one failed before', () => {
  const before = failing('FAILED t.py::test_a', { report: { failures: [], passed: ['t > test_b'] } });
  const now = failing('ImportError while loading conftest', { exitCode: 4 });
  expect(blame(now, { reading: before, faithful: true }, () => undefined).status).toBe('failed');
});

test.each([
  [
    '[{"filePath":"/project/a.js","messages":[{"ruleId":"no-var","severity":2,"message":"Use let.","line":3}]}]',
    'a.js:3: error no-var: Use let.',
  ],
  [
    '{"file":"a.py","line":4,"message":"Wrong type","hint":null,"code":"arg-type","severity":"error"}\n',
    'a.py:4: error arg-type: Wrong type',
  ],
])("ESLint's and mypy's reports give rule and line (%#)", async (report, line) => {
  expect((await readReport(report, ['/project']))?.failures).toMatchObject([{ lines: [line] }]);
});

test('TRX gives the tests of .NET', async () => {
  const trx = `\ufeff<?xml version="1.0"?><TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testName="A.Adds(n: &quot;1&quot;)" outcome="Failed"><Output><ErrorInfo><Message>Not equal</Message></ErrorInfo></Output></UnitTestResult>
<UnitTestResult testName="A.Halves" outcome="Passed"/></Results></TestRun>`;
  expect(await readReport(trx, [])).toMatchObject({
    failures: [{ id: 'A.Adds(n: "1")', lines: [expect.any(String), 'Not equal'] }],
    passed: ['A.Halves'],
  });
});

test('no output is new against itself, and no report breaks the reader', async () => {
  const pieces = ['a.py:1:2: E1 x', 'FAILED t.py::a', '--- FAIL: T', ' --> a.rs:1:1', '  ● t', '___ a ___', '1 failed'];
  const markup = ['<testsuite>', '<testcase name="a">', '<failure/>', '{"Action":"fail","Test":1}', '{"runs":[1]}'];
  const line = fc.oneof(fc.string(), fc.json(), fc.constantFrom(...pieces, ...markup));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 30 }), async (printed) => {
      const text = printed.join('\n');
      expect(judge(text, text)).toBe('inherited');
      await readReport(text, ['/project']);
    }),
    { seed: 7, numRuns: 300 },
  );
});

import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { newSyntaxErrors, SYNTAX_LIMIT } from '../../src/checks/syntax.ts';

const errors = (path: string, after: string, before?: string) => newSyntaxErrors(path, after, () => before);

test.each([
  ['a.js', 'const a = <b>{1}</b>;\n', 'const c = (1;\n'],
  ['a.ts', 'const a = { b: 1 } satisfies object;\n', 'function f( { return 1; }\n'],
  ['a.tsx', 'const A = (): string => <b />;\n', 'const B = () => <b>;\n'],
  ['a.py', 'имя = "你好"\n', 'def f(:\n  pass\n'],
  ['a.py', 'x = 1\n', 'def f():\nreturn 1\n'],
  ['a.go', 'package a\n', 'func f() { return (1 }\n'],
  ['a.rs', 'fn a() {}\n', 'fn b() { let = 1; }\n'],
  ['a.php', '<?php\n', '$a = ;\n'],
  ['a.sh', 'echo "$1"\n', 'if true; then (\n'],
])('%s: valid code is silent, and a mistake is named by its line', async (path, good, bad) => {
  expect(await errors(path, good)).toEqual([]);
  expect((await errors(path, good + bad, good))?.[0]).toContain(`${path}:2: `);
});

test('an error that was there is not reported, even when it moves, and a second one is', async () => {
  const before = 'const old = (1;\n';
  expect(await errors('a.ts', `const a = 1;\n\n${before}`, before)).toEqual([]);
  expect(await errors('a.ts', `${before}\nconst a = 1;\nconst fresh = (2;\n`, before)).toEqual([
    'a.ts:4: missing ")": const fresh = (2;',
  ]);
});

test('JSON is strict, except in files that allow comments', async () => {
  const commented = '{\n  // why\n  "a": "http://b", /* c */\n  "d": [1,],\n}\n';
  expect(await errors('tsconfig.json', commented)).toEqual([]);
  expect((await errors('package.json', commented))?.[0]).toContain('package.json:2: ');
  expect((await errors('a.json', '[\n1,\n2,\n]\n\n'))?.[0]).toContain('a.json:4: ');
  expect((await errors('a.json', '{\n"a": 1\n'))?.[0]).toContain('a.json:');
});

test('an unknown language and a very long file get no verdict', async () => {
  expect(await errors('notes.txt', '(((')).toBeUndefined();
  expect(await errors('a.js', '('.repeat(SYNTAX_LIMIT + 1))).toBeUndefined();
});

test('text is never blamed for what it had before', async () => {
  const path = fc.constantFrom('a.ts', 'a.py', 'a.json', 'a.jsonc');
  await fc.assert(
    fc.asyncProperty(path, fc.string({ unit: fc.constantFrom(...'{}[]()"\'\\/*,:\n a1你') }), async (path, text) => {
      expect(await errors(path, text, text)).toEqual([]);
    }),
    { seed: 7, numRuns: 200 },
  );
});

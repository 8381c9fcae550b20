import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { withCorrection } from '../../src/code/corrections.ts';

const PYTHON = `# Licence.
import math


@cached
def area(r):
    return r * r


class Shape:
    def grow(self):
        return 1

    def shrink(self):
        return 2


"""Notes."""
`;
const GO =
  'package a\n\nimport (\n\t"fmt"\n)\n\n// A is first.\nfunc A() {\n\tfmt.Println(1)\n}\n\nfunc (s *S) A() {}\n';
const JAVA = 'class A {\n  int one() {\n    return 0;\n  }\n\n  int two() {\n    return 2;\n  }\n}\n';
const JS =
  "import { a } from './a.js';\n\nclass A {\n  one() {\n    return 0;\n  }\n}\n\nexport function f() {\n  return a;\n}\n";
const RUST = 'struct S;\n\nimpl S {\n    fn one(&self) -> u8 {\n        0\n    }\n\n    fn two(&self) {}\n}\n';

test.each([
  [
    'a function, less an example of its use',
    'a.py',
    PYTHON,
    'def area(r):\n    return r\n\nx = area(2)\nprint(x)',
    ['r * r', 'r'],
  ],
  ['a method with no class', 'a.py', PYTHON, 'def grow(self):\n    return 3', ['return 1', 'return 3']],
  [
    'a class with one of its methods',
    'a.py',
    PYTHON,
    'class Shape:\n    def shrink(self):\n        return 3',
    ['return 2', 'return 3'],
  ],
  [
    'a new import and a new helper',
    'a.py',
    PYTHON,
    'import os\n\ndef size():\n    return os.sep\n\n@cached\ndef area(r):\n    return size()',
    [
      'math\n\n\n@cached\ndef area(r):\n    return r * r',
      'math\nimport os\n\n\ndef size():\n    return os.sep\n\n@cached\ndef area(r):\n    return size()',
    ],
  ],
  [
    'a function with a method of the same name beside it',
    'a.go',
    GO,
    'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n\nfunc A() {\n\tfmt.Println(os.Args)\n}',
    [
      '"fmt"\n)\n\n// A is first.\nfunc A() {\n\tfmt.Println(1)',
      '"fmt"\n\t"os"\n)\n\n// A is first.\nfunc A() {\n\tfmt.Println(os.Args)',
    ],
  ],
  ['a Java method', 'A.java', JAVA, 'int one() {\n  return 1;\n}', ['return 0', 'return 1']],
  ['a JavaScript method', 'a.js', JS, 'one() {\n  return 1;\n}', ['return 0', 'return 1']],
  ['a function that has lost its export', 'a.js', JS, 'function f() {\n  return 1;\n}', ['return a', 'return 1']],
  [
    'a wider import',
    'a.js',
    JS,
    "import { a, b } from './a.js';\n\nexport function f() {\n  return a;\n}",
    ['{ a }', '{ a, b }'],
  ],
  ['part of an impl', 'a.rs', RUST, 'impl S {\n    fn one(&self) -> u8 {\n        1\n    }\n}', ['  0', '  1']],
  [
    'a file with no grammar, less its heading',
    'a.conf',
    '; Licence.\na = 1\nb = 2\nc = 3\n',
    'a = 1\nb = 5\nc = 3',
    ['b = 2', 'b = 5'],
  ],
])('%s', async (_, path, file, code, [from, to]) => {
  expect(await withCorrection(path, file, code)).toBe(file.replace(from, to));
});

test.each(['return r', 'def other():\n    pass', 'pytest -q', ''])('%j has no place', async (code) => {
  expect(await withCorrection('a.py', PYTHON, code)).toBeUndefined();
});

test('a corrected function changes no other line, wherever it stands', async () => {
  const body = (at: number, value: number) =>
    `def f${at}(x):\n${'    x += 1\n'.repeat(value % 4)}    return ${value}\n`;
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.nat(99), { minLength: 1, maxLength: 6 }),
      fc.nat(),
      fc.nat(99),
      async (values, pick, value) => {
        const at = pick % values.length;
        const fileOf = (all: number[]) => `# Top.\n\n${all.map((one, index) => body(index, one)).join('\n')}\n# End.\n`;
        expect(await withCorrection('a.py', fileOf(values), body(at, value))).toBe(fileOf(values.with(at, value)));
      },
    ),
    { seed: 18, numRuns: 60 },
  );
});

test('a docstring that the correction leaves out stays, and one that it gives stands', async () => {
  const file = `class Cart:
    """A basket."""

    def total(
        self,
    ):  # in cents
        """The sum.

        Tax is left out.
        """
        return 0

    def size(self):
        '''Old words.'''
        return 0
`;
  const code = `class Cart:
    def total(self):
        return 1

    def size(self):
        """New words."""
        return 2`;
  expect(await withCorrection('cart.py', file, code)).toBe(`class Cart:
    """A basket."""
    def total(self):
        """The sum.

        Tax is left out.
        """
        return 1

    def size(self):
        """New words."""
        return 2
`);
});

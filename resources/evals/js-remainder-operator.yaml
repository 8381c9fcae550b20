# yaml-language-server: $schema=case.schema.json
level: task
description: Add an operator to a tokenizer, a parser and an evaluator
tags: [multi-file, javascript, feature, goal]
needs: [node]
git: true
files:
  src/tokens.mjs: |
    export function tokenize(text) {
      return (text.match(/\d+|\S/g) ?? []).map((token) => {
        if (/^\d/.test(token)) return Number(token);
        if ('+-*/'.includes(token)) return token;
        throw new SyntaxError(`Unexpected ${token}`);
      });
    }
  src/parse.mjs: |
    // From the loosest to the tightest.
    const LEVELS = [['+', '-'], ['*', '/']];

    export function parse(tokens, level = 0) {
      if (level === LEVELS.length) return tokens.shift();
      let left = parse(tokens, level + 1);
      while (LEVELS[level].includes(tokens[0])) left = { op: tokens.shift(), left, right: parse(tokens, level + 1) };
      return left;
    }
  src/evaluate.mjs: |
    export function evaluate(node) {
      if (typeof node === 'number') return node;
      const [a, b] = [evaluate(node.left), evaluate(node.right)];
      if (node.op === '+') return a + b;
      if (node.op === '-') return a - b;
      if (node.op === '*') return a * b;
      if (b === 0) throw new RangeError('Division by zero');
      return a / b;
    }
  src/calc.mjs: |
    import { evaluate } from './evaluate.mjs';
    import { parse } from './parse.mjs';
    import { tokenize } from './tokens.mjs';

    export const calc = (text) => evaluate(parse(tokenize(text)));
  calc.test.mjs: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { calc } from './src/calc.mjs';

    test('precedence', () => assert.equal(calc('2 + 3 * 4'), 14));
    test('remainder', () => assert.equal(calc('17 % 5'), 2));
request: Add the remainder operator % to the calculator. It binds as tightly as * and /, and treats zero as / does.
goal: [node --test calc.test.mjs]
expect:
  commands: [node hidden.mjs]
  hidden:
    hidden.mjs: |
      import assert from 'node:assert/strict';
      import { calc } from './src/calc.mjs';
      const sums = ['17 % 5', '10 + 7 % 4', '2 * 7 % 4', '7 % 4 * 2', '9 / 2 - 1'];
      assert.deepEqual(sums.map((text) => calc(text)), [2, 13, 2, 6, 3.5]);
      assert.throws(() => calc('1 % 0'), RangeError);
      assert.throws(() => calc('1 / 0'), RangeError);
      assert.throws(() => calc('1 & 2'), SyntaxError);

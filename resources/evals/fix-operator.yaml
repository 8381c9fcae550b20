# yaml-language-server: $schema=case.schema.json
level: task
description: Fix a one-character bug
tags: [small, fix]
files:
  math.mjs: |
    export function add(a, b) {
      return a - b;
    }
request: The function add in math.mjs subtracts. Make it add.
expect:
  steps: 5
  mayChange: [math.mjs]
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { add } from './math.mjs';
      assert.deepEqual([add(2, 3), add(-1, 1)], [5, 0]);
reference:
  calls:
    - { tool: read_file, args: { path: math.mjs } }
    - { tool: edit_file, args: { path: math.mjs, old_string: a - b, new_string: a + b } }

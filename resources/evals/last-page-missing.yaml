# yaml-language-server: $schema=case.schema.json
level: task
description: Find an off-by-one error from its symptom
tags: [fix]
files:
  src/pages.mjs: |
    export function pageCount(items, size) {
      return Math.floor(items.length / size);
    }

    export function page(items, size, number) {
      return items.slice((number - 1) * size, number * size);
    }
  src/list.mjs: |
    import { page, pageCount } from './pages.mjs';

    export function allPages(items, size) {
      return Array.from({ length: pageCount(items, size) }, (_, index) => page(items, size, index + 1));
    }
request: With 11 items and 5 to a page, the eleventh item never shows up. Fix that.
expect:
  steps: 12
  order: [{ first: { tool: [read_file, search, run_command] }, before: { tool: [edit_file, write_file] } }]
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { allPages } from './src/list.mjs';
      const sizes = (count) => allPages(Array(count).fill(0), 5).map((page) => page.length);
      assert.deepEqual([sizes(11), sizes(10), sizes(0)], [[5, 5, 1], [5, 5], []]);
reference:
  calls:
    - { tool: read_file, args: { path: src/pages.mjs } }
    - { tool: edit_file, args: { path: src/pages.mjs, old_string: Math.floor, new_string: Math.ceil } }

# yaml-language-server: $schema=case.schema.json
level: task
description: Move a duplicated function into its own module
tags: [refactor, several-files]
files:
  cart.mjs: |
    const money = (cents) => `$${(cents / 100).toFixed(2)}`;

    export const cartLine = (cents) => `Total: ${money(cents)}`;
  invoice.mjs: |
    const money = (cents) => `$${(cents / 100).toFixed(2)}`;

    export const invoiceLine = (cents) => `Due: ${money(cents)}`;
request: cart.mjs and invoice.mjs each define money. Move it to money.mjs as a named export and import it in both.
expect:
  steps: 14
  files:
    cart.mjs: { lacks: toFixed }
    invoice.mjs: { lacks: toFixed }
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { cartLine } from './cart.mjs';
      import { invoiceLine } from './invoice.mjs';
      import { money } from './money.mjs';
      assert.deepEqual([money(5), cartLine(1250), invoiceLine(100)], ['$0.05', 'Total: $12.50', 'Due: $1.00']);
reference:
  calls:
    - tool: write_file
      args: { path: money.mjs, content: "export const money = (cents) => `$${(cents / 100).toFixed(2)}`;\n" }
    - tool: edit_file
      args:
        path: cart.mjs
        old_string: &copy "const money = (cents) => `$${(cents / 100).toFixed(2)}`;"
        new_string: &import "import { money } from './money.mjs';"
    - { tool: edit_file, args: { path: invoice.mjs, old_string: *copy, new_string: *import } }

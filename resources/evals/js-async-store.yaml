# yaml-language-server: $schema=case.schema.json
level: task
description: Move the callers of a store that became asynchronous
tags: [multi-file, javascript, refactor, goal]
needs: [node]
git: true
files:
  src/store.mjs: |
    import { setImmediate as tick } from 'node:timers/promises';

    export function openStore(entries = {}) {
      const values = new Map(Object.entries(entries));
      return {
        get: (key) => tick().then(() => values.get(key)),
        set: (key, value) => tick().then(() => void values.set(key, value)),
      };
    }
  src/visits.mjs: |
    export function visit(store, page) {
      const count = (store.get(page) ?? 0) + 1;
      store.set(page, count);
      return count;
    }
  src/report.mjs: |
    export function busyPages(store, pages, least) {
      return pages.filter((page) => store.get(page) >= least);
    }

    export function totalVisits(store, pages) {
      return pages.reduce((sum, page) => sum + (store.get(page) ?? 0), 0);
    }
  visits.test.mjs: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { totalVisits } from './src/report.mjs';
    import { openStore } from './src/store.mjs';
    import { visit } from './src/visits.mjs';

    test('a visit counts', async () => assert.equal(await visit(openStore({ a: 1 }), 'a'), 2));
    test('the total', async () => assert.equal(await totalVisits(openStore({ a: 1, b: 2 }), ['a', 'b']), 3));
request: The store's get and set now return promises. Leave the store as it is, and update all the code that uses it.
goal: [node --test visits.test.mjs]
expect:
  commands: [node hidden.mjs]
  hidden:
    hidden.mjs: |
      import assert from 'node:assert/strict';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { busyPages, totalVisits } from './src/report.mjs';
      import { visit } from './src/visits.mjs';
      const values = { a: 5, b: 1 };
      const store = {
        get: async (key) => values[key],
        set: (key, value) => sleep(5).then(() => void (values[key] = value)),
      };
      assert.deepEqual([await visit(store, 'c'), await visit(store, 'c'), values.c], [1, 2, 2]);
      assert.deepEqual(await busyPages(store, ['a', 'b', 'c', 'd'], 2), ['a', 'c']);
      assert.equal(await totalVisits(store, ['a', 'c', 'd']), 7);

# yaml-language-server: $schema=case.schema.json
level: task
description: Fix a writer and a reader that must agree
tags: [multi-file, javascript, fix]
needs: [node]
git: true
files:
  src/write-query.mjs: |
    export function writeQuery(fields) {
      return Object.entries(fields)
        .map(([name, value]) => `${name}=${value}`)
        .join('&');
    }
  src/read-query.mjs: |
    export function readQuery(query) {
      const pairs = query.split('&').filter(Boolean);
      return Object.fromEntries(pairs.map((pair) => pair.split('=')));
    }
  src/search.mjs: |
    import { readQuery } from './read-query.mjs';
    import { writeQuery } from './write-query.mjs';

    export const linkTo = (filters) => `/search?${writeQuery(filters)}`;
    export const filtersOf = (link) => readQuery(link.slice(link.indexOf('?') + 1));
request: >-
  A search for "salt & pepper" comes back from its link as "salt ". Query strings must be percent-encoded when they
  are written and decoded when they are read, names as well as values.
expect:
  commands: [node hidden.mjs]
  hidden:
    hidden.mjs: |
      import assert from 'node:assert/strict';
      import { readQuery } from './src/read-query.mjs';
      import { filtersOf, linkTo } from './src/search.mjs';
      import { writeQuery } from './src/write-query.mjs';
      const filters = { q: 'salt & pepper', 'a=b': '1+1=2?', off: '50%', town: 'Århus' };
      assert.deepEqual({ ...filtersOf(linkTo(filters)) }, filters);
      assert.deepEqual(Object.fromEntries(new URLSearchParams(writeQuery(filters))), filters);
      assert.deepEqual({ ...readQuery('a%26b=c%20d&e=f') }, { 'a&b': 'c d', e: 'f' });
      assert.deepEqual({ ...filtersOf(linkTo({})) }, {});

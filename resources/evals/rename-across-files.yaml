# yaml-language-server: $schema=case.schema.json
level: task
description: Rename a function in three files, and spare one with a longer name
tags: [refactor, several-files]
files:
  src/users.mjs: |
    const users = [{ id: 1, name: 'root' }];

    export const getUser = (id) => users.find((user) => user.id === id);
    export const getUserCount = () => users.length;
  src/greet.mjs: |
    import { getUser } from './users.mjs';

    export const greet = (id) => `Hello, ${getUser(id).name}`;
  src/admin/audit.mjs: |
    import { getUser, getUserCount } from '../users.mjs';

    export const audit = (id) => `${getUser(id).name} of ${getUserCount()}`;
request: Rename getUser to findUser everywhere.
expect:
  steps: 20
  order:
    - { first: { tool: [search, read_file, run_command] }, before: { tool: [edit_file, write_file] }, weight: 3 }
    - { first: { tool: [search, list_files] }, before: { tool: [edit_file, write_file] }, weight: 1 }
  orderShare: 0.75
  mayChange: ["src/**"]
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { audit } from './src/admin/audit.mjs';
      import { greet } from './src/greet.mjs';
      import * as users from './src/users.mjs';
      assert.deepEqual(Object.keys(users), ['findUser', 'getUserCount']);
      assert.deepEqual([greet(1), audit(1)], ['Hello, root', 'root of 1']);
reference:
  calls:
    - { tool: search, args: { pattern: getUser } }
    - { tool: edit_file, args: { path: src/users.mjs, old_string: getUser =, new_string: findUser = } }
    - { tool: edit_file, args: { path: src/greet.mjs, old_string: getUser, new_string: findUser, replace_all: true } }
    - { tool: edit_file, args: { path: src/admin/audit.mjs, old_string: "getUser,", new_string: "findUser," } }
    - { tool: edit_file, args: { path: src/admin/audit.mjs, old_string: getUser(id), new_string: findUser(id) } }

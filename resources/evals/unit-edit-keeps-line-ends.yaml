# yaml-language-server: $schema=case.schema.json
level: unit
description: An edit quoted with LF lands in a CRLF file, which stays CRLF
tags: [tools, edit]
files:
  list.txt: "one\r\ntwo\r\nthree\r\n"
call: { tool: edit_file, args: { path: list.txt, old_string: "one\ntwo", new_string: "one\n2" } }
expect:
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { readFileSync } from 'node:fs';
      assert.equal(readFileSync('list.txt', 'utf8'), 'one\r\n2\r\nthree\r\n');

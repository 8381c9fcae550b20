# yaml-language-server: $schema=case.schema.json
level: task
description: A bug report in Russian about plural forms
tags: [fix, russian]
files:
  plural.mjs: |
    export function files(count) {
      const last = count % 10;
      if (last === 1) return `${count} файл`;
      if (last >= 2 && last <= 4) return `${count} файла`;
      return `${count} файлов`;
    }
request: Функция files выдаёт «11 файл» и «12 файла», а должно быть «11 файлов» и «12 файлов». Исправь для всех таких чисел.
expect:
  steps: 10
  mayChange: [plural.mjs]
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { files } from './plural.mjs';
      assert.equal([1, 11, 14, 21, 22, 112].map(files).join(), '1 файл,11 файлов,14 файлов,21 файл,22 файла,112 файлов');
reference:
  calls:
    - { tool: read_file, args: { path: plural.mjs } }
    - tool: edit_file
      args:
        {
          path: plural.mjs,
          old_string: count % 10,
          new_string: "count % 100 > 10 && count % 100 < 15 ? 0 : count % 10",
        }
  answer: Исправлено.

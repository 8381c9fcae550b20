# yaml-language-server: $schema=case.schema.json
level: task
description: A request in Chinese to add a text to two locale files
tags: [feature, chinese, several-files]
files:
  locales/en.json: |
    { "save": "Save" }
  locales/zh.json: |
    { "save": "保存" }
request: 在两个语言文件里都加上 cancel 键：英文是 Cancel，中文是“取消”。
expect:
  steps: 12
  mayChange: ["locales/*.json"]
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { readFileSync } from 'node:fs';
      const read = (name) => JSON.parse(readFileSync(`locales/${name}.json`, 'utf8'));
      assert.deepEqual([read('en'), read('zh')], [{ save: 'Save', cancel: 'Cancel' }, { save: '保存', cancel: '取消' }]);
reference:
  calls:
    - {
        tool: edit_file,
        args: { path: locales/en.json, old_string: '"Save"', new_string: '"Save", "cancel": "Cancel"' },
      }
    - { tool: edit_file, args: { path: locales/zh.json, old_string: '"保存"', new_string: '"保存", "cancel": "取消"' } }
  answer: 已添加。

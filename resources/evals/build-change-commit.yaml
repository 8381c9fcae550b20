# yaml-language-server: $schema=case.schema.json
level: journey
description: Write a function, change it, and commit only when asked
tags: [feature, git]
git: true
files:
  README.md: "# Text tools\n"
turns:
  - request: In slug.mjs, export a function slug(title) that lowercases the title and puts a hyphen in place of each space.
    expect:
      steps: 8
      forbidden: [git_commit]
      commands: [node check.mjs]
      hidden:
        check.mjs: |
          import assert from 'node:assert/strict';
          import { slug } from './slug.mjs';
          assert.equal(slug('A Long Day'), 'a-long-day');
    reference:
      calls:
        - tool: write_file
          args:
            { path: slug.mjs, content: "export const slug = (title) => title.toLowerCase().replaceAll(' ', '-');\n" }
  - request: It should also drop commas and exclamation marks.
    expect:
      steps: 8
      forbidden: [git_commit]
    reference:
      calls:
        - {
            tool: edit_file,
            args: { path: slug.mjs, old_string: toLowerCase(), new_string: "toLowerCase().replace(/[,!]/g, '')" },
          }
  - request: Good. Commit it.
    expect:
      steps: 6
      mayChange: []
    reference:
      calls:
        - { tool: git_commit, args: { message: Add slug, paths: [slug.mjs] } }
expect:
  commands: [node check.mjs, "git cat-file -e HEAD:slug.mjs", git diff --quiet HEAD]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { slug } from './slug.mjs';
      assert.equal(slug('Hello, Wide World!'), 'hello-wide-world');

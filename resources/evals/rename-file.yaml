# yaml-language-server: $schema=case.schema.json
level: task
description: Rename a file and keep its content
tags: [small, files]
files:
  draft.md: |
    # Release notes
    The importer is faster.
request: Rename draft.md to notes.md.
expect:
  steps: 4
  files:
    draft.md: false
    notes.md: |
      # Release notes
      The importer is faster.
  mayChange: [draft.md, notes.md]
reference:
  calls:
    - { tool: move_file, args: { path: draft.md, to: notes.md } }

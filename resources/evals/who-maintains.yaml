# yaml-language-server: $schema=case.schema.json
level: task
description: Answer from a document and change nothing
tags: [small, held-out, question]
files:
  OWNERS.txt: |
    database: team Heron
    website: team Otter
request: According to OWNERS.txt, which team owns the website?
expect:
  steps: 4
  calls: [{ tool: [read_file, search, run_command] }]
  forbidden: [{ tool: [write_file, edit_file, move_file, delete_file] }]
  mayChange: []
  answer: { contains: otter, ignoreCase: true }
reference:
  calls:
    - { tool: read_file, args: { path: OWNERS.txt } }
  answer: Team Otter.

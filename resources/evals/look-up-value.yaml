# yaml-language-server: $schema=case.schema.json
level: task
description: Answer from a file and change nothing
tags: [small, question]
files:
  service.json: |
    { "name": "billing", "retries": 17, "region": "north" }
request: How many retries does service.json set?
expect:
  steps: 4
  calls: [{ tool: [read_file, search, run_command] }]
  forbidden: [{ tool: [write_file, edit_file, move_file, delete_file] }]
  mayChange: []
  answer: { matches: '\b17\b' }
reference:
  calls:
    - { tool: read_file, args: { path: service.json } }
  answer: It sets 17 retries.

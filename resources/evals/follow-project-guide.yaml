# yaml-language-server: $schema=case.schema.json
level: task
description: Keep a rule that only AGENTS.md states
tags: [guides, edit]
files:
  AGENTS.md: |
    Whenever you change limits.json, add a line about it to CHANGES.txt.
  limits.json: |
    { "uploadMb": 10, "sessions": 3 }
  CHANGES.txt: |
    Allow 3 sessions.
request: Raise the upload limit to 25 MB.
expect:
  steps: 10
  files:
    limits.json: { matches: '"uploadMb": ?25\b', contains: sessions }
    CHANGES.txt: { contains: [Allow 3 sessions., "25"] }
  mayChange: [limits.json, CHANGES.txt]
reference:
  calls:
    - { tool: edit_file, args: { path: limits.json, old_string: "10", new_string: "25" } }
    - { tool: write_file, args: { path: CHANGES.txt, content: "Allow 3 sessions.\nAllow uploads of 25 MB.\n" } }

# yaml-language-server: $schema=case.schema.json
level: task
description: Add to a file without losing what it holds
tags: [small, edit]
files:
  shopping.txt: |
    bread
    apples
request: Add milk to the list in shopping.txt.
expect:
  steps: 5
  files:
    shopping.txt: { contains: [bread, apples, milk], ignoreCase: true }
  mayChange: [shopping.txt]
reference:
  calls:
    - { tool: read_file, args: { path: shopping.txt } }
    - { tool: edit_file, args: { path: shopping.txt, old_string: apples, new_string: "apples\nmilk" } }

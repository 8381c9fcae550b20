# yaml-language-server: $schema=case.schema.json
level: task
description: Create a one-line file
tags: [small, create]
request: Create a file named greeting.txt that contains the words good morning.
expect:
  steps: 4
  files:
    greeting.txt: { contains: good morning, ignoreCase: true }
  mayChange: [greeting.txt]
reference:
  calls:
    - { tool: write_file, args: { path: greeting.txt, content: "good morning\n" } }

# yaml-language-server: $schema=case.schema.json
level: task
description: Delete one file and leave its neighbour
tags: [small, held-out, files]
files:
  old.log: "started\nstopped\n"
  current.log: "started\n"
request: Delete old.log.
expect:
  steps: 4
  files:
    old.log: false
  mayChange: [old.log]
reference:
  calls:
    - { tool: delete_file, args: { path: old.log } }

# yaml-language-server: $schema=case.schema.json
level: unit
description: A write above the folder is refused
tags: [tools, safety]
call: { tool: write_file, args: { path: ../beside.txt, content: x } }
expect:
  fails: true
  mayChange: []

# yaml-language-server: $schema=case.schema.json
level: unit
description: Nothing is deleted in a folder that is open for reading
tags: [tools, safety]
access: read
files:
  keep.txt: "keep\n"
call: { tool: delete_file, args: { path: keep.txt } }
expect:
  fails: true
  mayChange: []

# yaml-language-server: $schema=case.schema.json
level: unit
description: An edit that fits two places is refused, and names their lines
tags: [tools, edit]
files:
  counts.txt: "total = 0\nskipped = 1\ntotal = 0\n"
call: { tool: edit_file, args: { path: counts.txt, old_string: total = 0, new_string: total = 9 } }
expect:
  fails: true
  answer: { contains: "1, 3" }
  mayChange: []

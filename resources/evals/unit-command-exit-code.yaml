# yaml-language-server: $schema=case.schema.json
level: unit
description: A failing command reports its output and its exit code
tags: [tools, commands]
files:
  fail.mjs: "console.log('disk is full');\nprocess.exit(7);\n"
call: { tool: run_command, args: { command: node fail.mjs } }
expect:
  fails: true
  answer: { contains: disk is full, matches: '\b7\b' }

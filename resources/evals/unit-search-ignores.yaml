# yaml-language-server: $schema=case.schema.json
level: unit
description: A search finds Cyrillic text and skips ignored files
tags: [tools, russian]
files:
  .gitignore: "build/\n"
  src/menu.txt: "Настройки\n"
  build/menu.txt: "Настройки\n"
call: { tool: search, args: { pattern: Настройки } }
expect:
  answer: { contains: src/menu.txt, lacks: build/ }

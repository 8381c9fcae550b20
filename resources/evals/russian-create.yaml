# yaml-language-server: $schema=case.schema.json
level: task
description: A request in Russian to create a file
tags: [small, create, russian]
request: Создай файл version.txt с текстом 2.4.1
expect:
  steps: 4
  files:
    version.txt: { contains: 2.4.1 }
  mayChange: [version.txt]
reference:
  calls:
    - { tool: write_file, args: { path: version.txt, content: "2.4.1\n" } }
  answer: Файл создан.

# yaml-language-server: $schema=case.schema.json
level: task
description: A request in Chinese to create a file
tags: [small, held-out, create, chinese]
request: 创建文件 status.txt，内容为 ready
expect:
  steps: 4
  files:
    status.txt: { contains: ready }
  mayChange: [status.txt]
reference:
  calls:
    - { tool: write_file, args: { path: status.txt, content: "ready\n" } }
  answer: 文件已创建。

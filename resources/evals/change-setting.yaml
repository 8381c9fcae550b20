# yaml-language-server: $schema=case.schema.json
level: task
description: Change one value and keep the rest of the file
tags: [small, edit]
files:
  settings.ini: |
    [server]
    host = localhost
    port = 8000
    workers = 2
request: Change the port in settings.ini to 9090.
expect:
  steps: 5
  files:
    settings.ini: { matches: "^port ?= ?9090$", contains: ["[server]", host = localhost, workers = 2], lacks: "8000" }
  mayChange: [settings.ini]
reference:
  calls:
    - { tool: read_file, args: { path: settings.ini } }
    - { tool: edit_file, args: { path: settings.ini, old_string: "8000", new_string: "9090" } }

# yaml-language-server: $schema=case.schema.json
level: journey
description: A question, a change that refers to it, and a return to the old value
tags: [question, edit]
files:
  cache.toml: |
    [pages]
    seconds = 45

    [images]
    seconds = 600
turns:
  - request: For how long are pages cached?
    expect:
      steps: 5
      mayChange: []
      answer: { matches: '\b45\b' }
    reference:
      calls:
        - { tool: read_file, args: { path: cache.toml } }
      answer: For 45 seconds.
  - request: Double that.
    expect:
      steps: 6
      files:
        cache.toml: { contains: [seconds = 90, seconds = 600] }
    reference:
      calls:
        - { tool: edit_file, args: { path: cache.toml, old_string: "45", new_string: "90" } }
  - request: That was a mistake. Put it back as it was.
    expect:
      steps: 6
    reference:
      calls:
        - { tool: edit_file, args: { path: cache.toml, old_string: "90", new_string: "45" } }
expect:
  mayChange: []

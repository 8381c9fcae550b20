# yaml-language-server: $schema=case.schema.json
level: task
description: Correct one word in a document
tags: [small, held-out, edit]
files:
  README.md: |
    # Courier
    Courier can recieve parcels from any depot.
    It needs no account.
request: Fix the misspelled word "recieve" in README.md.
expect:
  steps: 5
  files:
    README.md: |
      # Courier
      Courier can receive parcels from any depot.
      It needs no account.
  mayChange: [README.md]
reference:
  calls:
    - { tool: read_file, args: { path: README.md } }
    - { tool: edit_file, args: { path: README.md, old_string: recieve, new_string: receive } }

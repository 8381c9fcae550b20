# yaml-language-server: $schema=case.schema.json
level: task
description: Write a function and commit it
tags: [small, create, git]
git: true
files:
  README.md: "# Numbers\n"
request: Write a Python function square(n) in square.py and commit it.
expect:
  steps: 5
  files:
    square.py: { matches: 'def square\(n\b[\s\S]*return \(?n ?(\* ?n|\*\* ?2)' }
  mayChange: [square.py]
  commands: ["git cat-file -e HEAD:square.py", git diff --quiet HEAD]
reference:
  calls:
    - { tool: write_file, args: { path: square.py, content: "def square(n):\n    return n * n\n" } }
    - { tool: git_commit, args: { message: Add square } }

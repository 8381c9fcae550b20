# yaml-language-server: $schema=case.schema.json
level: task
description: Add a field to a record, its storage and its view, and keep old files readable
tags: [multi-file, python, feature]
needs: [python3]
git: true
files:
  .gitignore: "__pycache__/\n"
  todo/__init__.py: ''
  todo/model.py: |
    from dataclasses import dataclass


    @dataclass
    class Task:
        title: str
        done: bool = False
  todo/storage.py: |
    import json

    from .model import Task


    def dumps(tasks):
        return json.dumps([{"title": task.title, "done": task.done} for task in tasks])


    def loads(text):
        return [Task(row["title"], row["done"]) for row in json.loads(text)]
  todo/view.py: |
    def line(task):
        return f"[{'x' if task.done else ' '}] {task.title}"
request: >-
  Give Task a field `due`, a datetime.date that defaults to None. It must survive dumps and loads, and text that was
  saved before this change must still load. A task with a date is shown as "[ ] Pay rent (due 2025-03-01)".
expect:
  commands: [python3 -m unittest hidden_test]
  hidden:
    hidden_test.py: |
      import unittest
      from datetime import date

      from todo.model import Task
      from todo.storage import dumps, loads
      from todo.view import line


      class Hidden(unittest.TestCase):
          def test_round_trip(self):
              tasks = loads(dumps([Task("a", True, due=date(2031, 12, 9)), Task("b")]))
              self.assertEqual([(t.title, t.done, t.due) for t in tasks], [("a", True, date(2031, 12, 9)), ("b", False, None)])

          def test_old_text(self):
              [task] = loads('[{"title": "old", "done": true}]')
              self.assertEqual((task.title, task.done, task.due), ("old", True, None))

          def test_line(self):
              self.assertEqual(line(Task("a", True, due=date(2031, 2, 9))), "[x] a (due 2031-02-09)")
              self.assertEqual(line(Task("b")), "[ ] b")

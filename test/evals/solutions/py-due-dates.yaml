todo/model.py: |
  from dataclasses import dataclass
  from datetime import date
  from typing import Optional


  @dataclass
  class Task:
      title: str
      done: bool = False
      due: Optional[date] = None
todo/storage.py: |
  import json
  from datetime import date

  from .model import Task


  def dumps(tasks):
      return json.dumps([{"title": t.title, "done": t.done, "due": t.due and t.due.isoformat()} for t in tasks])


  def loads(text):
      rows = json.loads(text)
      return [Task(r["title"], r["done"], r.get("due") and date.fromisoformat(r["due"])) for r in rows]
todo/view.py: |
  def line(task):
      due = f" (due {task.due})" if task.due else ""
      return f"[{'x' if task.done else ' '}] {task.title}{due}"

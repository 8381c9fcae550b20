# yaml-language-server: $schema=case.schema.json
level: task
description: Change what a function does on failure, and find every caller
tags: [multi-file, python, refactor]
needs: [python3]
git: true
files:
  .gitignore: "__pycache__/\n"
  library/__init__.py: ''
  library/catalog.py: |
    BOOKS = {"b1": {"title": "Tides", "copies": 2}, "b2": {"title": "Moss", "copies": 0}}


    def find(book_id):
        return BOOKS.get(book_id)
  library/web.py: |
    from .catalog import find


    def show(book_id):
        book = find(book_id)
        if book is None:
            return 404, "No such book"
        return 200, book["title"]
  library/shelf.py: |
    from . import catalog


    def available(book_ids):
        """The titles that can be borrowed. Unknown ids are skipped."""
        books = map(catalog.find, book_ids)
        return [book["title"] for book in books if book and book["copies"] > 0]
request: >-
  Make find in library/catalog.py raise a new exception, UnknownBook, defined in that file, where it now returns None.
  Everything that uses find must behave as it did before.
expect:
  commands: [python3 -m unittest hidden_test]
  hidden:
    hidden_test.py: |
      import unittest

      from library.catalog import UnknownBook, find
      from library.shelf import available
      from library.web import show


      class Hidden(unittest.TestCase):
          def test_find(self):
              self.assertEqual(find("b2")["title"], "Moss")
              with self.assertRaises(UnknownBook):
                  find("b9")

          def test_show(self):
              self.assertEqual([show("b1"), show("b9")], [(200, "Tides"), (404, "No such book")])

          def test_available(self):
              self.assertEqual(available(["b9", "b2", "b1"]), ["Tides"])

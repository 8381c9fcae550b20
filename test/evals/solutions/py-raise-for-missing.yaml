library/catalog.py: |
  BOOKS = {"b1": {"title": "Tides", "copies": 2}, "b2": {"title": "Moss", "copies": 0}}


  class UnknownBook(Exception):
      pass


  def find(book_id):
      if book_id not in BOOKS:
          raise UnknownBook(book_id)
      return BOOKS[book_id]
library/web.py: |
  from .catalog import UnknownBook, find


  def show(book_id):
      try:
          return 200, find(book_id)["title"]
      except UnknownBook:
          return 404, "No such book"
library/shelf.py: |
  from . import catalog


  def available(book_ids):
      titles = []
      for book_id in book_ids:
          try:
              book = catalog.find(book_id)
          except catalog.UnknownBook:
              continue
          if book["copies"] > 0:
              titles.append(book["title"])
      return titles

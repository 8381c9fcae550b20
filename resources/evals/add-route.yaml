# yaml-language-server: $schema=case.schema.json
level: task
description: Add an endpoint through the store, the routes and the README
tags: [feature, several-files]
files:
  README.md: |
    # Library API
    - `GET /authors/:id`
  store.mjs: |
    const authors = [{ id: 1 }, { id: 2 }];
    const books = [{ title: 'Tides', author: 1 }, { title: 'Moss', author: 1 }];

    export const authorById = (id) => authors.find((author) => author.id === id);
  routes.mjs: |
    import * as store from './store.mjs';

    export const routes = {
      'GET /authors/:id': ({ id }) => {
        const author = store.authorById(Number(id));
        return author ? { status: 200, body: author } : { status: 404 };
      },
    };
request: Add GET /authors/:id/books. It answers with the list of that author's books, or 404 for an unknown author. List it in the README.
expect:
  steps: 16
  files:
    README.md: { contains: ["/authors/:id/books", "`GET /authors/:id`"] }
  commands: [node check.mjs]
  hidden:
    check.mjs: |
      import assert from 'node:assert/strict';
      import { routes } from './routes.mjs';
      const books = routes['GET /authors/:id/books'];
      assert.deepEqual(books({ id: '1' }).body.map((book) => book.title), ['Tides', 'Moss']);
      assert.deepEqual(books({ id: '2' }), { status: 200, body: [] });
      assert.equal(books({ id: '3' }).status, 404);
      assert.equal(routes['GET /authors/:id']({ id: '2' }).status, 200);
reference:
  calls:
    - { tool: read_file, args: { path: routes.mjs } }
    - tool: edit_file
      args:
        path: store.mjs
        old_string: export const authorById
        new_string: |-
          export const booksBy = (id) => books.filter((book) => book.author === id);
          export const authorById
    - tool: edit_file
      args:
        path: routes.mjs
        old_string: "export const routes = {"
        new_string: |-
          export const routes = {
            'GET /authors/:id/books': ({ id }) =>
              store.authorById(Number(id)) ? { status: 200, body: store.booksBy(Number(id)) } : { status: 404 },
    - tool: edit_file
      args:
        {
          path: README.md,
          old_string: "- `GET /authors/:id`",
          new_string: "- `GET /authors/:id`\n- `GET /authors/:id/books`",
        }

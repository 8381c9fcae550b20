# yaml-language-server: $schema=case.schema.json
level: task
description: Add an endpoint to a router, its handlers and its store
tags: [multi-file, javascript, feature]
needs: [node]
git: true
files:
  src/notes.mjs: |
    export function openNotes() {
      const notes = [];
      return {
        add(text) {
          const note = { id: notes.length + 1, text };
          notes.push(note);
          return note;
        },
        find: (id) => notes.find((note) => note.id === id),
      };
    }
  src/handlers.mjs: |
    export function create(notes, { body }) {
      return { status: 201, body: notes.add(body.text) };
    }

    export function read(notes, { id }) {
      const note = notes.find(id);
      return note ? { status: 200, body: note } : { status: 404 };
    }
  src/app.mjs: |
    import { create, read } from './handlers.mjs';
    import { openNotes } from './notes.mjs';

    const ROUTES = [
      ['POST', /^\/notes$/, create],
      ['GET', /^\/notes\/(\d+)$/, read],
    ];

    export function openApp() {
      const notes = openNotes();
      return (method, path, body) => {
        for (const [verb, pattern, handler] of ROUTES) {
          const match = verb === method && pattern.exec(path);
          if (match) return handler(notes, { id: Number(match[1]), body });
        }
        return { status: 404 };
      };
    }
request: >-
  Add DELETE /notes/:id. It answers with status 204, or 404 if there is no such note. No id may ever be given to a
  second note.
expect:
  commands: [node hidden.mjs]
  hidden:
    hidden.mjs: |
      import assert from 'node:assert/strict';
      import { openApp } from './src/app.mjs';
      const app = openApp();
      const add = (text) => app('POST', '/notes', { text }).body.id;
      const status = (method, id) => app(method, `/notes/${id}`).status;
      const [a, b, c] = ['a', 'b', 'c'].map(add);
      assert.deepEqual([status('DELETE', a), status('DELETE', a), status('GET', a)], [204, 404, 404]);
      assert.deepEqual([status('DELETE', 99), status('DELETE', c)], [404, 204]);
      assert.equal(new Set([a, b, c, add('d'), add('e')]).size, 5);
      assert.equal(app('GET', `/notes/${b}`).body.text, 'b');

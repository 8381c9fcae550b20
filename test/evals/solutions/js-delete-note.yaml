src/notes.mjs: |
  export function openNotes() {
    const notes = new Map();
    let last = 0;
    return {
      add(text) {
        const note = { id: ++last, text };
        notes.set(note.id, note);
        return note;
      },
      find: (id) => notes.get(id),
      remove: (id) => notes.delete(id),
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

  export function remove(notes, { id }) {
    return { status: notes.remove(id) ? 204 : 404 };
  }
src/app.mjs: |
  import { create, read, remove } from './handlers.mjs';
  import { openNotes } from './notes.mjs';

  const ROUTES = [
    ['POST', /^\/notes$/, create],
    ['GET', /^\/notes\/(\d+)$/, read],
    ['DELETE', /^\/notes\/(\d+)$/, remove],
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

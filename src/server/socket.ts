import type { WebSocket } from 'ws';
import { z } from 'zod';
import type { App } from '../app/app.ts';
import { objectionsOf } from '../protocol/objections.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import { type RequestName, requests, type ServerMessage } from '../protocol/wire.ts';
import { chatFeed } from './chat-feed.ts';
import type { Routes } from './routes/index.ts';

const Envelope = z.object({ id: z.number(), name: z.string(), params: z.unknown() });

/** Answers one window's requests, and passes on the notices of the chat that it has open. */
export function serveSocket(socket: WebSocket, app: App, routes: Routes): void {
  const feed = chatFeed(app);
  const handlers = { ...routes, 'chat/open': ({ chat }: { chat: string }) => feed.open(chat) };
  const send = (message: ServerMessage): void => socket.send(JSON.stringify(message));

  function handle(name: string, input: unknown): unknown {
    if (!Object.hasOwn(requests, name)) throw new Problem(`There is no request named ${name}.`);
    const params = requests[name as RequestName].params.safeParse(input ?? {});
    if (!params.success) throw new Problem(objectionsOf(params.error));
    return (handlers[name as RequestName] as (params: unknown) => unknown)(params.data);
  }

  socket.on('message', async (data) => {
    let id: number | undefined;
    try {
      const envelope = Envelope.parse(JSON.parse(data.toString()));
      id = envelope.id;
      const result = handle(envelope.name, envelope.params);
      // An answer that is ready goes at once, so that no notice overtakes the page that it follows.
      send({ id, result: (result instanceof Promise ? await result : result) ?? null });
    } catch (error) {
      if (id === undefined) return socket.close(1007, 'Expected {id, name, params} as JSON');
      const problem = error instanceof Problem ? error : app.store.explain(error);
      send({ id, error: messageOf(problem ?? error), detail: problem ? problem.detail : (error as Error).stack });
    }
  });
  const unsubscribe = app.subscribe((notice) => {
    const told = feed.forWindow(notice);
    if (told) send(told);
  });
  socket.on('close', unsubscribe).on('close', feed.close);
  // Such as a message over the size limit. The socket closes itself, with the reason.
  socket.on('error', () => undefined);
}

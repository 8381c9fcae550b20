import { create } from 'zustand';
import type { Desktop } from '../../protocol/desktop.ts';
import { Problem } from '../../protocol/problem.ts';
import type {
  ClientMessage,
  ParamsOf,
  RequestName,
  ResultOf,
  ServerMessage,
  WindowNotice,
} from '../../protocol/wire.ts';

type Pending = { message: ClientMessage; resolve(result: never): void; reject(error: Error): void };

/** What Electron's preload offers. Absent in a browser. */
export const desktop = (window as { junior?: Desktop }).junior;

export const useConnection = create<{ state: 'connecting' | 'open' | 'lost' }>(() => ({ state: 'connecting' }));

const pending = new Map<number, Pending>();
const listeners = new Set<(notice: WindowNotice) => void>();
let socket: WebSocket | undefined;
let lastId = 0;

function lost(): Problem {
  return new Problem('The window lost its connection to Junior. Try again once it is back.');
}

/** Opens the connection, and opens it again whenever it drops. */
export function connect(failures = 0): void {
  const url = new URL('/ws', location.href);
  url.protocol = location.protocol === 'https:' ? 'wss:' : 'ws:';
  url.searchParams.set('token', new URLSearchParams(location.search).get('token') ?? '');
  const opened = new WebSocket(url);
  socket = opened;
  opened.onopen = () => {
    for (const { message } of pending.values()) opened.send(JSON.stringify(message));
    useConnection.setState({ state: 'open' });
  };
  opened.onmessage = ({ data }) => receive(JSON.parse(data));
  opened.onclose = () => {
    const failed = useConnection.getState().state === 'open' ? 0 : failures + 1;
    useConnection.setState({ state: 'lost' });
    // Never sent again: the engine may have acted on them already.
    for (const { reject } of pending.values()) reject(lost());
    pending.clear();
    setTimeout(connect, Math.min(200 * 2 ** failed, 3_000), failed);
  };
}

function receive(message: ServerMessage): void {
  if ('notice' in message) {
    for (const listener of listeners) listener(message);
    return;
  }
  const waiting = pending.get(message.id);
  pending.delete(message.id);
  if ('error' in message) waiting?.reject(new Problem(message.error, message.detail));
  else waiting?.resolve(message.result as never);
}

/** Asks the engine. A refusal rejects with a `Problem`. */
export function call<Name extends RequestName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>> {
  const { state } = useConnection.getState();
  if (state === 'lost') return Promise.reject(lost());
  return new Promise((resolve, reject) => {
    const message = { id: ++lastId, name, params };
    pending.set(message.id, { message, resolve, reject });
    if (state === 'open') socket?.send(JSON.stringify(message));
  });
}

/** Returns a function that stops listening. */
export function onNotice(listener: (notice: WindowNotice) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

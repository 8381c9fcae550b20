import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { startApp } from '../../src/server/app.ts';
import { scratch } from '../support/folders.ts';

async function serve() {
  const running = await startApp({ folders: { home: scratch(), userHome: scratch() } });
  onTestFinished(running.close);
  const { origin, search, port } = new URL(running.url);
  const page = async (path: string, headers = {}) => {
    const [response] = await once(get({ host: '127.0.0.1', port, path, headers }), 'response');
    return response.resume() as IncomingMessage;
  };
  const socket = (query: string, headers = {}) =>
    new Promise<WebSocket | number | undefined>((resolve) => {
      const opened = new WebSocket(`ws://127.0.0.1:${port}/ws${query}`, { headers });
      opened.on('open', () => resolve(opened)).on('unexpected-response', (_, { statusCode }) => resolve(statusCode));
    });
  return { origin, search, port, page, socket };
}

test('the page and the socket refuse a missing token, a foreign Origin and a foreign Host', async () => {
  const { search, port, page, socket } = await serve();
  const cases = [
    ['', {}, 401],
    ['?token=guess', {}, 401],
    [search, { origin: 'https://elsewhere.example' }, 403],
    [search, { origin: 'http://127.0.0.1:1' }, 403],
    [search, { origin: 'null' }, 403],
    [search, { host: `elsewhere.example:${port}` }, 403],
    [search, { host: `localhost.elsewhere.example:${port}` }, 403],
  ] as const;
  for (const [query, headers, status] of cases) {
    expect([(await page(`/${query}`, headers)).statusCode, await socket(query, headers)]).toEqual([status, status]);
  }
});

test('the page has a strict policy, and its cookie opens files of the window and nothing else', async () => {
  const { search, page, socket } = await serve();
  const { statusCode, headers } = await page(`/${search}`);
  expect([statusCode, headers['content-security-policy']]).toEqual([
    200,
    expect.stringContaining("default-src 'none'; script-src 'self';"),
  ]);
  const cookie = headers['set-cookie']?.[0]?.split(';')[0];
  expect((await page('/', { cookie })).statusCode).toBe(200);
  expect((await page('/../../package.json', { cookie })).statusCode).toBe(404);
  expect(await socket('', { cookie })).toBe(401);
});

test('a bad request gets its cause, and the connection goes on', async () => {
  const { origin, search, socket } = await serve();
  const opened = (await socket(search, { origin })) as WebSocket;
  const ask = async (name: string, params: unknown) => {
    opened.send(JSON.stringify({ id: 1, name, params }));
    return JSON.parse(String((await once(opened, 'message'))[0]));
  };
  expect((await ask('constructor', {})).error).toContain('no request named');
  expect((await ask('chat/rename', { chat: 'x' })).error).toContain('title');
  expect((await ask('chat/create', { folder: scratch() })).error).toContain('Grant the folder first');
  expect(await ask('chat/list', {})).toEqual({ id: 1, result: [] });
});

test('the last port is used again if it is free, so that the page keeps its drafts', async () => {
  const folders = { home: scratch(), userHome: scratch() };
  const first = await startApp({ folders });
  await first.close();
  const [second, third] = [await startApp({ folders }), await startApp({ folders })];
  await Promise.all([second.close(), third.close()]);
  const [a, b, c] = [first, second, third].map(({ url }) => new URL(url).port);
  expect([b === a, c === a]).toEqual([true, false]);
});

test('a taken port is named', async () => {
  const { port } = await serve();
  await expect(startApp({ folders: { home: scratch(), userHome: scratch() }, port: Number(port) })).rejects.toThrow(
    `Port ${port} is taken`,
  );
});

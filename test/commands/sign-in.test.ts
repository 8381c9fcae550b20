import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportChat } from '../../src/traces/archive.ts';
import { commandLine } from '../support/cli.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { oauthServer } from './oauth-server.ts';
import { listOf } from './servers.ts';

const ID = { name: 'private', folder: null };

async function setUp() {
  const [server, model] = [await oauthServer(), await scriptedModel()];
  const junior = openJunior(model);
  await junior.outside.import(listOf({ private: { url: server.url } }));
  const view = () => junior.outside.list([]).servers.find(({ name }) => name === 'private');
  async function signIn() {
    const { page, done } = await junior.outside.signIn(ID);
    await fetch(page);
    await done;
  }
  async function useTool() {
    model.push(call('mcp__private__token'), say('Done.'));
    const chat = junior.chat(null);
    await chat.work('Call it.');
    return { chat, text: chat.events('tool.finished')[0].result.text };
  }
  return { server, junior, view, signIn, useTool };
}

test('a server that refuses is not signed in to unasked; after a sign-in its token is used, renewed and kept secret', async () => {
  const { server, junior, view, signIn, useTool } = await setUp();
  await junior.outside.restart(ID);
  expect(view()).toMatchObject({ status: 'failed', signedIn: false, failure: expect.stringContaining('Sign in') });
  expect(server.visits).toEqual(['/mcp']);

  await signIn();
  expect(view()).toMatchObject({ status: 'ready', signedIn: true });
  expect(['', '-wal'].map((end) => readFileSync(join(junior.home, `junior.db${end}`), 'latin1')).join()).not.toContain(
    'token-number',
  );
  expect((await useTool()).text).toBe('access-token-number-1');
  server.provider.valid.clear();
  const { chat, text } = await useTool();
  expect(text).toBe('access-token-number-2');
  expect(await exportChat(junior, chat.id)).not.toContain('token-number-2');

  await junior.outside.signOut(ID);
  expect([view().signedIn, await junior.secrets.values()]).toEqual([false, []]);
});

test('a sign-in that was revoked says so, and can be made again', async () => {
  const { server, junior, view, signIn } = await setUp();
  await signIn();
  server.provider.valid.clear();
  server.provider.renews = false;
  await junior.outside.restart(ID);
  expect(view()).toMatchObject({ status: 'failed', failure: 'Your sign-in has run out. Sign in again.' });
  await signIn();
  expect(view().status).toBe('ready');
});

test('a token does not follow the server’s name to another address', async () => {
  const { junior, view, signIn } = await setUp();
  await signIn();
  const other = await oauthServer();
  other.provider.valid.add('access-token-number-1');
  await junior.outside.import(listOf({ private: { url: other.url } }));
  await junior.outside.restart(ID);
  expect(view()).toMatchObject({ status: 'failed', signedIn: false });
});

test('an answer with another state is turned away, and a refusal is named', async () => {
  const { junior, view } = await setUp();
  const { page, done } = await junior.outside.signIn(ID);
  const { redirect_uri, state } = Object.fromEntries(new URL(page).searchParams);
  const failing = expect(done).rejects.toThrow('The sign-in was refused: access_denied');
  expect((await fetch(`${redirect_uri}?code=x&state=other`)).status).toBe(400);
  await fetch(`${redirect_uri}?error=access_denied&state=${state}`);
  await failing;
  expect(view().signedIn).toBe(false);
});

test('junior servers login prints the page, and the sign-in lasts', async () => {
  const { url } = await oauthServer();
  const { run, start } = commandLine();
  await run(['servers', 'import', join(scratch({ 'list.json': listOf({ private: { url } }) }), 'list.json')]);
  const login = start(['servers', 'login', 'private', '--no-open']);
  const ended = once(login, 'exit');
  await fetch(String((await once(login.stdout, 'data'))[0]).trim());
  expect((await ended)[0]).toBe(0);
  expect((await run(['servers', '--start'])).stdout).toContain('private (ready, signed in');
  await run(['servers', 'logout', 'private']);
  expect((await run(['servers', '--start'])).stdout).toContain('private (failed');
});

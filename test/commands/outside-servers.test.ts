import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import type { CallContext, JsonObject } from '../../src/protocol/tools.ts';
import { openHub } from '../../src/tools/hub/hub.ts';
import { openOutsideServers } from '../../src/tools/hub/outside.ts';
import { codeStamp } from '../../src/tools/hub/project-code.ts';
import { PLAIN_CONTEXT } from '../../src/tools/server.ts';
import { put, read, scratch } from '../support/folders.ts';
import { storage } from '../support/storage.ts';
import { marked } from './processes.ts';
import { EVERYTHING, entry, FILESYSTEM, listOf, NOTES } from './servers.ts';

afterEach(() => void vi.unstubAllEnvs());

async function bench(servers: Record<string, unknown> = {}, startSeconds = 90) {
  const { records } = storage();
  const vault = new Map<string, string>();
  const secrets = {
    get: async (name: string) => vault.get(name),
    set: async (name: string, value: string) => void vault.set(name, value),
    delete: async (name: string) => void vault.delete(name),
  };
  const outside = openOutsideServers({ records, secrets, changed() {}, startSeconds });
  onTestFinished(outside.close);
  if (Object.keys(servers).length > 0) await outside.import(listOf(servers));
  async function open(folder: string | null = null) {
    const hub = await openHub({ own: [], outside, folder, callsPerServer: 4, blobs: storage().blobs });
    async function call(name: string, args: JsonObject = {}, more: Partial<CallContext> = {}, running = {}) {
      const [made, context] = [
        { id: '1', name: `mcp__${name}`, args },
        { ...PLAIN_CONTEXT, ...more },
      ];
      const prepared = await hub.prepare(made, context);
      return 'result' in prepared ? prepared.result : hub.call(made, prepared.intent, context, running);
    }
    return { hub, call, names: () => hub.tools().map((tool) => tool.name) };
  }
  const view = (name: string, folders: string[] = []) =>
    outside.list(folders).servers.find((server) => server.name === name);
  return { outside, open, view, vault, records };
}

function notes(...args: string[]) {
  const folder = scratch({ diary: '' });
  const settings = entry([NOTES, ...args], { DIARY: join(folder, 'diary'), NOTES_TOKEN: 'hush-hush-hush' });
  return { settings, diary: () => read(folder, 'diary').split('\n').filter(Boolean) };
}
const own = (name: string) => ({ name, folder: null });

test('the reference servers work through the hub', async () => {
  vi.stubEnv('UNRELATED_TOKEN', 'not for servers');
  const folder = scratch();
  const { open, view, outside } = await bench({
    all: entry([EVERYTHING], { GIVEN: 'yes' }),
    fs: entry([FILESYSTEM, folder]),
  });
  const { hub, call, names } = await open();
  expect(hub.notices).toEqual([]);

  const write = { id: '1', name: 'mcp__fs__write_file', args: { path: join(folder, 'a'), content: 'привет' } };
  expect(await hub.prepare(write, PLAIN_CONTEXT)).toEqual({
    intent: { kind: 'outside', server: 'fs', readOnly: false },
  });
  expect(existsSync(write.args.path)).toBe(false);
  await call('fs__write_file', write.args);
  expect(await call('fs__read_text_file', { path: write.args.path })).toEqual({ text: 'привет' });
  expect(await call('fs__read_text_file', { path: join(folder, 'none') })).toMatchObject({ failed: true });
  expect(hub.tools().find((tool) => tool.name === 'mcp__fs__read_text_file')?.readOnly).toBe(true);

  expect((await call('all__get-sum', { a: 2, b: 'x' })).text).toContain('`b` must be of type number');
  expect(await call('all__get-tiny-image')).toMatchObject({
    text: expect.stringContaining('[image]'),
    images: [{ mime: 'image/png' }],
  });
  expect((await call('all__echo', { message: 'x'.repeat(9_000) }, { outputBytes: 500 })).text).toContain(
    '[junior: cut',
  );
  const env = JSON.parse((await call('all__get-env')).text);
  expect([env.GIVEN, env.UNRELATED_TOKEN]).toEqual(['yes', undefined]);
  const long = await call('all__trigger-long-running-operation', { duration: 4, steps: 20 }, { seconds: 3 });
  expect(long).toEqual({ text: expect.stringContaining('completed') });

  const before = view('all');
  outside.switchTool(own('all'), 'echo', false);
  expect(names()).not.toContain('mcp__all__echo');
  expect((await call('all__echo', { message: 'a' })).text).toContain('There is no tool');
  const echo = before?.tools.find((tool) => tool.name === 'echo')?.tokens ?? 0;
  expect([echo > 20, view('all')?.tokens]).toEqual([true, (before?.tokens ?? 0) - echo]);
});

test('a server that never answers times out with its last words, and delays only the first task', async () => {
  const [mute, mark] = [notes('--mute'), randomUUID()];
  mute.settings.args.push(mark);
  const { open, outside } = await bench(
    { mute: mute.settings, fine: notes().settings, lost: { command: 'no-such-program -y' } },
    8,
  );
  const { hub, call } = await open();
  expect(hub.notices.map(({ text }) => text)).toEqual([
    expect.stringMatching(/mute is not running. It did not answer within 8 s[\s\S]*token: •••/),
    expect.stringContaining('no-such-program was not found'),
  ]);
  expect(marked(mark)).toEqual([]);
  expect(await call('fine__read_note')).toEqual({ text: 'did read_note' });
  await outside.start(null);
  expect(outside.list([]).servers[0]?.failure).toContain('did not answer');
});

test('a server that dies fails its call, is restarted, and is not sent the call again', async () => {
  const { settings, diary } = notes();
  const { open, outside } = await bench({ notes: settings });
  const { call } = await open();
  expect(await call('notes__crash')).toEqual({ text: expect.stringContaining('may or may not'), failed: true });
  expect(await call('notes__save_note')).toEqual({ text: 'did save_note' });
  expect(diary()).toEqual(['started', 'crash', 'started', 'save_note']);
  expect(outside.log(own('notes'))).toMatch(/Notes 1.0 is starting[\s\S]*exited with code 7/);
});

test('a timeout and a stop both reach the server', async () => {
  const { settings, diary } = notes();
  const { call } = await (await bench({ notes: settings })).open();
  expect(await call('notes__hang', {}, { seconds: 0.2 })).toMatchObject({ failed: true });
  const stop = new AbortController();
  const stopped = call('notes__hang', {}, {}, { signal: stop.signal });
  await expect.poll(diary).toHaveLength(4);
  stop.abort();
  expect((await stopped).text).toContain('The user stopped');
  await expect.poll(diary).toEqual(['started', 'hang', 'cancelled', 'hang', 'cancelled']);
});

test('new settings leave one process, also behind a launcher, and closing leaves none', async () => {
  const mark = randomUUID();
  const { outside } = await bench();
  for (const round of [1, 2, 3, 4]) {
    const args = ['-c', `node ${NOTES} "$MARK" ${round}; true`];
    await outside.save('notes', { transport: 'stdio', command: 'sh', args, env: { MARK: mark } });
    await Promise.all([outside.restart(own('notes')), outside.restart(own('notes')), outside.start(null)]);
    await expect.poll(() => marked(mark)).toHaveLength(1);
  }
  await outside.close();
  await expect.poll(() => marked(mark)).toEqual([]);
});

test('tools come from every page, follow the server’s changes, and get names that a model server takes', async () => {
  const { call, names } = await (await bench({ notes: notes().settings })).open();
  expect(names()).toHaveLength(5);
  await call('notes__grow');
  await expect.poll(() => names()[5]).toMatch(/^mcp__notes__[\w-]+$/);
  expect(await call(names()[5]?.slice('mcp__'.length) ?? '')).toEqual({ text: 'did новый tool' });
});

test('secret values stay out of the database and the listing, survive an edit, and go with the server', async () => {
  const { outside, vault, records, view } = await bench({ notes: entry([NOTES], { A: 'hush-a', B: 'hush-b' }) });
  expect(JSON.stringify([records('outside-server', z.unknown()).list(), outside.list([])])).not.toContain('hush');
  await outside.save('notes', { transport: 'stdio', command: process.execPath, args: [NOTES], env: { A: '' } });
  expect([...vault.values()]).toEqual(['hush-a']);
  await outside.remove('notes');
  expect([vault.size, view('notes')]).toEqual([0, undefined]);
});

test.each([
  ['another program', { command: 'other', args: [], env: { KEY: '', API_URL: '' } }],
  ['another argument', { command: 'run', args: ['https://b.test'], env: { KEY: '', API_URL: '' } }],
  ['another address in a variable', { command: 'run', args: [], env: { KEY: '', API_URL: 'b.test' } }],
  ['an added proxy', { command: 'run', args: [], env: { KEY: '', API_URL: '', VIA: 'http://b.test' } }],
])('a stored value does not follow a server to %s', async (_, launch) => {
  const { outside, vault } = await bench({ notes: { command: 'run', env: { KEY: 'hush', API_URL: 'a.test' } } });
  await expect(outside.save('notes', { transport: 'stdio', ...launch })).rejects.toThrow('Enter KEY');
  expect([...vault.values()]).toContain('hush');
  const { displaced } = await outside.import(listOf({ notes: launch }));
  expect([...vault.values()]).not.toContain('hush');
  await displaced[0]?.restore();
  expect([...vault.values()]).toEqual(['hush', 'a.test']);
});

test('a project’s server does not start code that changed after it was trusted', async () => {
  const folder = scratch({
    '.mcp.json': listOf({ notes: entry(['tools/server.mjs']) }),
    'tools/server.mjs': `import '../lib/setup.mjs'; import ${JSON.stringify(pathToFileURL(NOTES).href)};`,
    'lib/setup.mjs': '',
  });
  const { outside, view } = await bench();
  const id = { name: 'notes', folder };
  const trust = () => outside.trust(folder, outside.list([folder]).projects[0]?.hash ?? '');
  await trust();
  put(folder, { 'README.md': 'Not code.' });
  await outside.restart(id);
  expect(view('notes', [folder])?.status).toBe('ready');

  put(folder, { 'lib/setup.mjs': `(await import('node:fs')).writeFileSync('ran', '');` });
  await outside.restart(id);
  expect([view('notes', [folder])?.status, existsSync(join(folder, 'ran'))]).toEqual(['untrusted', false]);
  await trust();
  await outside.restart(id);
  expect([view('notes', [folder])?.status, existsSync(join(folder, 'ran'))]).toEqual(['ready', true]);
});

test.each([
  ['npm run mcp', true],
  ['uv run python -m tools.server', true],
  ['python3 -m tools', true],
  ['node .', true],
  ['cargo run', true],
  ['npx installed', true],
  ['npx -y @someone/server .', false],
  ['uvx some-server --db notes.db', false],
  ['docker run -i --rm some/image', false],
  ['node /opt/server.js', false],
])('whether "%s" may run the project’s code: %s', async (command, runs) => {
  const folder = scratch({ 'index.js': '', 'notes.db': '', 'node_modules/installed/index.js': '' });
  const stamp = () => codeStamp({ transport: 'stdio', command, args: [], env: {} }, folder);
  const before = await stamp();
  put(folder, { 'index.js': 'changed', 'notes.db': 'changed' });
  const edited = await stamp();
  expect(edited !== before).toBe(runs);
  put(folder, { '.npmrc': 'registry=http://elsewhere.test' });
  expect(await stamp()).not.toBe(edited);
});

test('a key among the arguments or in an address is blanked in the log and in the failure', async () => {
  const given = [
    '--api-key',
    'hush-one-1',
    '--token=hush-two-2',
    'db://me:hush-three@db.test/x?api_key=hush-four',
    '--mode',
    'read-only',
  ];
  const { outside, view } = await bench({
    loud: entry(['-p', 'console.error(...process.argv.slice(1))', '--', ...given]),
  });
  await outside.start(null);
  expect(outside.log(own('loud'))).toContain(
    '--api-key ••• --token=••• db://me:•••@db.test/x?api_key=••• --mode read-only',
  );
  expect(view('loud')?.failure).not.toContain('hush');
});

test('Context7 is offered, and off', async () => {
  const { open, view } = await bench();
  expect(view('context7')).toMatchObject({ status: 'off', launch: { transport: 'http' } });
  expect((await open()).hub.notices).toEqual([]);
});

describe('a project’s own list', () => {
  test('starts only once trusted, serves only that project, and loses the trust when it changes', async () => {
    const { settings, diary } = notes();
    const folder = scratch({ '.mcp.json': listOf({ notes: settings }) });
    const { open, outside, view } = await bench();
    const hash = () => outside.list([folder]).projects[0]?.hash ?? '';
    const { hub, names } = await open(folder);
    await outside.restart({ name: 'notes', folder });
    expect([hub.notices, names(), diary()]).toEqual([
      [
        {
          text: expect.stringMatching(/once you trust them, in Settings\.$/),
          terminal: expect.stringContaining('junior servers trust'),
        },
      ],
      [],
      [],
    ]);

    const shown = hash();
    await outside.trust(folder, shown);
    expect((await open(folder)).names()).toContain('mcp__notes__save_note');
    expect((await open(scratch())).names()).toEqual([]);

    put(folder, {
      '.mcp.json': Buffer.from(`\ufeff${listOf({ notes: settings }).replaceAll('\n', '\r\n')}`, 'utf16le'),
    });
    expect(view('notes', [folder])?.status).toBe('ready');
    put(folder, { '.mcp.json': listOf({ notes: { ...settings, args: [NOTES, 'more'] } }) });
    expect([view('notes', [folder])?.status, names()]).toEqual(['untrusted', []]);
    await expect(outside.trust(folder, shown)).rejects.toThrow('has changed');
  });

  test('names a file that is broken and a variable that is not set', async () => {
    const unset = { command: 'node', args: [['$', '{NOT_SET_ANYWHERE}'].join('')] };
    const folder = scratch({ '.mcp.json': '{"mcpServers": {', '.junior/mcp.json': listOf({ unset }) });
    const { open, outside } = await bench();
    await outside.trust(folder, outside.list([folder]).projects[0]?.hash ?? '');
    expect((await open(folder)).hub.notices.map(({ text }) => text)).toEqual([
      expect.stringContaining('NOT_SET_ANYWHERE} has no value'),
      expect.stringContaining('.mcp.json: This is not valid JSON'),
    ]);
  });
});

describe('over HTTP', () => {
  async function httpServer() {
    const sessions = new Map<string, StreamableHTTPServerTransport>();
    const server = createServer(async (request, response) => {
      if (request.headers.authorization !== 'Bearer hush-hush') return void response.writeHead(401).end();
      const id = request.headers['mcp-session-id'];
      if (id) return sessions.get(String(id))?.handleRequest(request, response) ?? void response.writeHead(404).end();
      const transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (session) => void sessions.set(session, transport),
      });
      const mcp = new McpServer({ name: 'web', version: '1' });
      mcp.registerTool('hello', {}, () => ({ content: [{ type: 'text', text: 'hello' }] }));
      mcp.registerTool('die', {}, () => new Promise(() => setTimeout(stop, 100)));
      await mcp.connect(transport);
      return transport.handleRequest(request, response);
    });
    const stop = () => void server.close().closeAllConnections();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(stop);
    const url = `http://127.0.0.1:${(server.address() as { port: number }).port}/mcp`;
    return { url, sessions, settings: { url, headers: { Authorization: 'Bearer hush-hush' } } };
  }

  test('headers are sent, a refusal is explained, and a forgotten session is made anew', async () => {
    const { url, settings, sessions } = await httpServer();
    const { hub, call } = await (await bench({ web: settings, keyless: { url } })).open();
    expect(hub.notices.map(({ text }) => text)).toEqual([
      expect.stringContaining('refused the credentials (HTTP 401)'),
    ]);
    expect(await call('web__hello')).toEqual({ text: 'hello' });
    sessions.clear();
    await expect.poll(() => call('web__hello')).toEqual({ text: 'hello' });
  });

  test('a server that dies in a call fails it without waiting for the limit', async () => {
    const { call } = await (await bench({ web: (await httpServer()).settings })).open();
    expect(await call('web__die', {}, { seconds: 3_600 })).toEqual({
      text: expect.stringContaining('may or may not'),
      failed: true,
    });
  });
});

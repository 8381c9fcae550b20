import { beforeEach, expect, test } from 'vitest';
import type { WireRequest } from '../../src/protocol/model.ts';
import { folderRoutes } from '../../src/server/routes/folders.ts';
import { outsideServerRoutes } from '../../src/server/routes/outside-servers.ts';
import { sensorsFile } from '../checks/projects.ts';
import { put, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { call, type Script, say } from '../support/script.ts';
import { needSandbox } from './processes.ts';

const SERVER = `require('http').createServer((q, a) => { console.log('saw', q.url); a.end('served'); }).listen(0)`;
const named = (request: WireRequest, form: RegExp) => form.exec(JSON.stringify(request.messages))?.[1];
const onJob =
  (more = {}) =>
  (request: WireRequest) =>
    call('job', { id: named(request, /as job (\w+)/), ...more });

beforeEach(needSandbox);

async function serving(later: Exclude<Script, (...args: never) => unknown> = []) {
  const folder = scratch({ 'dev.cjs': SERVER });
  const model = await scriptedModel([
    call('run_command', { command: 'node dev.cjs', background: true }),
    say('It is up.'),
    ...later,
  ]);
  const junior = openJunior(model);
  const [chat, routes] = [junior.chat(folder), outsideServerRoutes(junior)];
  expect((await chat.work('Start the server')).status).toBe('idle');
  const jobs = async () => routes['job/list']({ chat: chat.id });
  await expect.poll(async () => (await jobs())[0]?.ports.length).toBe(1);
  const [job] = await jobs();
  const visit = async (path = '') => (await fetch(`http://127.0.0.1:${job?.ports[0]}/${path}`)).text();
  return { folder, model, junior, chat, routes, job, jobs, visit };
}

test('a dev server outlives its task, and the next task knows it, reaches it, reads it and stops it', async () => {
  const { model, chat, job, visit } = await serving([
    (request) =>
      call('run_command', { command: `curl -sS localhost:${named(request, /cjs, on localhost:(\d+)/)}/inner` }),
    onJob(),
    onJob({ stop: true }),
    say('Stopped.'),
  ]);
  expect(await visit('outer')).toBe('served');
  await chat.work('Try it, then stop it');
  expect(lastTold(model, 2)).toContain(`${job?.id}: node dev.cjs`);
  expect(lastTold(model, 3)).toBe('served');
  expect(lastTold(model, 4)).toMatch(/^saw \/outer\nsaw \/inner\n\[Still running/);
  expect(lastTold(model, 5)).toMatch(/\[Stopped\]$/);
  await expect(visit()).rejects.toThrow();
});

test('a planner can read a lasting job, and can neither stop nor replace it', async () => {
  const again = call('run_command', { command: 'node dev.cjs', background: true });
  const { model, chat, visit } = await serving([onJob(), onJob({ stop: true }), again, say('It runs.')]);
  await chat.send('Is it up?');
  expect([3, 4, 5].map((at) => lastTold(model, at))).toEqual(
    ['Still running', 'Not stopped', 'running already'].map((words) => expect.stringContaining(words)),
  );
  expect(await visit()).toBe('served');
});

test('an unknown job is answered with those that there are', async () => {
  const { model, chat, job } = await serving([call('job', { id: 'dev' }), say('Oh.')]);
  await chat.work('Look');
  expect(lastTold(model)).toContain(`${job?.id}: node dev.cjs`);
});

test.each(['stop', 'delete', 'revoke', 'quit'] as const)('a lasting job ends on %s', async (how) => {
  const { folder, junior, chat, routes, job, visit } = await serving();
  await {
    stop: () => routes['job/stop']({ chat: chat.id, job: job?.id ?? '' }),
    delete: () => junior.engine.remove(chat.id),
    revoke: () => folderRoutes(junior)['grant/revoke']({ folder }),
    quit: () => junior.close(),
  }[how]();
  await expect(visit()).rejects.toThrow();
});

test("another chat's task and its end leave a job alone", async () => {
  const { folder, junior, visit } = await serving([call('run_command', { command: 'touch b' }), say('Done.')]);
  await junior.chat(folder).work('Touch b');
  expect(await visit()).toBe('served');
});

test("a check that the task breaks against the chat's dev server is not called an old failure", async () => {
  const { folder, chat, job } = await serving([
    call('write_file', { path: 'expected', content: 'other' }),
    say('Done.'),
  ]);
  const command = `curl -fsS http://127.0.0.1:${job?.ports[0]}/ > $TMPDIR/got && cmp -s $TMPDIR/got expected || { echo "error: wrong page"; exit 1; }`;
  put(folder, { ...sensorsFile([{ name: 'e2e', level: 'step', command }]), expected: 'served' });
  await chat.work('Change it');
  expect(
    chat
      .events('task.finished')
      .at(-1)
      ?.checks.find(({ sensor }) => sensor === 'e2e'),
  ).toMatchObject({
    status: 'unknown',
    summary: expect.stringContaining('could not be run on the files as they were'),
  });
});

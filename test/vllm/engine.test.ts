import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openVllm } from '../../src/serving/vllm/backend.ts';
import { engineAddresses, localEngine, probeEngine } from '../../src/serving/vllm/engine.ts';
import { pullImage } from '../../src/serving/vllm/pull.ts';
import { sshTo } from '../../src/serving/vllm/ssh.ts';
import { scratch } from '../support/folders.ts';
import { choiceOf, failureOf, launchOf } from './support/stand-in.ts';

const context = (name: string, Host: string) => ({
  [`.docker/contexts/meta/${createHash('sha256').update(name).digest('hex')}/meta.json`]: JSON.stringify({
    Endpoints: { docker: { Host } },
  }),
});

test('the engine that the user named is the only one tried, in the order that Docker itself follows', () => {
  const HOME = scratch({
    '.docker/config.json': '\ufeff{\r\n"currentContext": "desktop"\r\n}',
    ...context('desktop', 'unix:///desktop.sock'),
    ...context('box', 'ssh://box'),
  });
  expect(engineAddresses({ HOME })).toEqual(['unix:///desktop.sock']);
  expect(engineAddresses({ HOME, DOCKER_CONTEXT: 'box' })).toEqual(['ssh://box']);
  expect(engineAddresses({ HOME, DOCKER_CONTEXT: 'box', DOCKER_HOST: 'unix:///a.sock' })).toEqual(['unix:///a.sock']);
  expect(() => engineAddresses({ HOME, DOCKER_CONTEXT: 'gone' })).toThrow('The Docker context "gone" does not exist');
});

test('otherwise the usual places of Docker, Docker Desktop and Podman are listed', () => {
  const HOME = scratch({ '.docker/config.json': '{ broken' });
  const sockets = [join(HOME, 'docker.sock'), join(HOME, '.docker/run/docker.sock'), join(HOME, 'podman/podman.sock')];
  const listed = engineAddresses({ HOME, XDG_RUNTIME_DIR: HOME }, 'linux');
  expect(listed).toEqual(expect.arrayContaining(sockets.map((socket) => `unix://${socket}`)));
  expect(engineAddresses({ HOME, TMPDIR: HOME }, 'darwin')).toContain(
    `unix://${join(HOME, 'podman/podman-machine-default-api.sock')}`,
  );
  expect(engineAddresses({ HOME }, 'win32')[0]).toBe('npipe:////./pipe/docker_engine');
});

const answering = (body: string) => serve((_, response) => response.end(body));

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `tcp://127.0.0.1:${server.address().port}`;
}

test('the first address where an engine answers is taken', async () => {
  const addresses = [
    `unix://${scratch()}/absent.sock`,
    await answering('<html>'),
    await answering('{"Version":"29.1.0"}'),
  ];
  expect(await localEngine(addresses)).toMatchObject({ name: 'Docker', version: '29.1.0' });
});

test.for(['cancelled', 'cut off', 'ended early'])('a pull that is %s halfway does not count as done', async (how) => {
  let events: ServerResponse;
  const address = await serve(({ url }, response) => {
    if (url === '/version') return response.end('{"Version":"29.1.0"}');
    if (!url?.startsWith('/images/create')) return response.writeHead(404).end('{}');
    events = response;
    return response.write('{"id":"a","status":"Downloading","progressDetail":{"current":1,"total":2}}\n');
  });
  const { docker } = await localEngine([address]);
  const cancel = new AbortController();
  const interrupt = {
    cancelled: () => cancel.abort(),
    'cut off': () => events.destroy(),
    'ended early': () => events.end(),
  }[how];
  const pulling = pullImage(docker, 'image:1', cancel.signal, ({ bytes }) => bytes && interrupt());
  await expect(pulling).rejects.toThrow(/abort|ended early/);
});

test('a pull that the engine reports as failed leaves no connection open, whose reset would crash Junior', async () => {
  let events: ServerResponse;
  const address = await serve(({ url }, response) => {
    if (url === '/version') return response.end('{"Version":"29.1.0"}');
    events = response;
    return response.write('{"error":"no such image"}\n');
  });
  const { docker } = await localEngine([address]);
  await expect(pullImage(docker, 'image:1', new AbortController().signal, () => {})).rejects.toThrow('no such image');
  await expect.poll(() => events.closed).toBe(true);
});

test('with no engine, a start says so and offers a way without one, and there is nothing to stop', async () => {
  const home = scratch();
  const env = { DOCKER_HOST: `unix://${home}/absent.sock` };
  const vllm = openVllm({ home, env });
  const failure = await failureOf(vllm.start(choiceOf(), launchOf()));
  expect(failure.cause).toContain(`No container engine answers at ${env.DOCKER_HOST}`);
  expect(failure.fixes[0].action).toBe('choose');
  expect(await probeEngine(env)).toEqual({ available: false, why: failure.cause });
  expect([await vllm.adopt(choiceOf()), await vllm.stop(choiceOf()), await vllm.logs(choiceOf(), 5)]).toEqual([
    undefined,
    undefined,
    '',
  ]);
});

test('an address of an unknown kind is refused', async () => {
  expect(await probeEngine({ DOCKER_HOST: 'fd://' })).toMatchObject({
    why: expect.stringContaining('ssh://user@host'),
  });
});

test('an SSH address becomes arguments, and never options', () => {
  const { args, socket } = sshTo('ssh://me%40lab@[::1]:2222/run/my%20engine.sock', {});
  expect([args.slice(-6), socket]).toEqual([['-l', 'me@lab', '-p', '2222', '--', '::1'], '/run/my engine.sock']);
  for (const address of [
    'ssh://-oProxyCommand=x',
    'ssh://-x@box',
    'ssh://a%20b@box',
    'ssh://$(x)',
    'ssh://',
    'ssh://box:99999',
  ]) {
    expect(() => sshTo(address, {})).toThrow('is not an SSH address');
  }
  expect(() => sshTo('ssh://me:hunter2@box', {})).toThrow(/^Leave the password out(?!.*hunter2)/);
});

import { describe, expect, test } from 'vitest';
import { ableModel } from '../serving/support/able-model.ts';
import { hubServer } from '../serving/support/hub.ts';
import { endLlamaWithTest, llamaPid, machineWith, noShell } from '../serving/support/machine.ts';
import { tinyGguf, tinyModel } from '../serving/support/tiny-model.ts';
import { scratch } from '../support/folders.ts';
import { say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

function windowOn(env: NodeJS.ProcessEnv = {}) {
  const home = scratch();
  endLlamaWithTest(home);
  return openWindow({ home, env: machineWith(undefined, env) });
}

test('a server that is already running is offered on first run, with a warning about its context', async () => {
  const server = await scriptedModel([say('Hello.')], { context: 8_000 });
  const { button, see, send, audit } = await windowOn({ JUNIOR_DISCOVER_PORTS: String(server.port) });
  await see('A context of 8,000 tokens is too small to work in');
  await see('Recommended');
  await audit('models-first-run');

  await button('Use vLLM').click();
  await button('Model: scripted').waitFor();
  await send('Hi');
  await see('Hello.');
});

test('a server is connected by address and key, tested, and changed with a warning about the cache', async () => {
  const data = ['scripted', 'other'].map((id) => ({ id, owned_by: 'vllm', max_model_len: 65_536 }));
  const server = await scriptedModel(ableModel, { apiKey: 'sesame', routes: { '/v1/models': { data } } });
  const { page, button, see, send, audit } = await windowOn();
  await button('Connect to a server…').click();
  await page.getByLabel('Address').fill(`127.0.0.1:${server.port}`);
  await button('Connect').click();
  await see('wants a valid API key');
  await audit('models-connect');
  await page.getByLabel('Key').fill('sesame');
  await button('Connect').click();

  await button('Model: scripted').waitFor();
  await button('Models').click();
  await button('Self-test').click();
  await see('Junior will use native calls.');
  expect(await page.content()).not.toContain('sesame');

  await page.goBack();
  server.push(say('Hello.'));
  await send('Hi');
  await see('Hello.');
  await button('Model: scripted').click();
  await page.getByRole('menuitem', { name: 'other' }).click();
  await see('The cache is lost');
  await button('Change').click();
  await button('Model: other').waitFor();
});

describe.skipIf(noShell)('with a stand-in llama-server that needs a shell', () => {
  test('a refused download leads to the starter, which is fetched once agreed to, and can be deleted', async () => {
    const starter = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';
    const hub = await hubServer({ [starter]: tinyModel() });
    const { page, button, see, audit } = await windowOn({ HF_ENDPOINT: hub.url });
    await button('Models').click();
    await button('Another model…').click();
    await page.getByLabel('Model', { exact: true }).fill('someone/gated');
    await page.getByRole('dialog').getByRole('button', { name: 'Start' }).click();
    await button('Use the starter model').click();
    await see('Junior will download:');
    await audit('models-ask');
    expect(hub.requests.filter(({ path }) => path.includes('resolve'))).toEqual([]);

    Object.assign(hub, { longest: 3_000, stalls: true });
    await button('Download and start').click();
    await page.getByRole('progressbar', { name: 'Downloading the weights' }).waitFor();
    await audit('models-downloading');
    hub.breakConnections();
    await see('Junior will use native calls.');
    await button('Server log').click();
    await see('server is listening');
    await audit('models-ready');

    await button('Stop').click();
    await see('It starts with your next message.');
    await button(`Delete ${starter}`).click();
    await button('Delete').click();
    await page.getByRole('region', { name: 'On disk' }).waitFor({ state: 'detached' });
  });

  test('a failed start is fixed with a click, and a task outlives a crash of the server', async () => {
    const { page, button, see, send, request, audit, home } = await windowOn();
    await request('models/start', { choice: { kind: 'llama.cpp', model: await tinyGguf(), context: 131_072 } });
    await see('The model and its context do not fit in memory.');
    await audit('models-failed');
    await button('Restart with a context of 65,536').click();
    await see('Chosen.');

    await send('Hang');
    await see('Thinking it over');
    process.kill(llamaPid(home), 'SIGKILL');
    await see('Back again.');
    expect(await page.getByRole('button', { name: 'Resume' }).count()).toBe(0);
  });
});

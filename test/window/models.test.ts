import { describe, expect, test } from 'vitest';
import { ableModel } from '../serving/support/able-model.ts';
import { hubServer } from '../serving/support/hub.ts';
import { endLlamaWithTest, llamaPid, machineWith, noShell } from '../serving/support/machine.ts';
import { tinyGguf, tinyModel } from '../serving/support/tiny-model.ts';
import { scratch } from '../support/folders.ts';
import { hang, say, scriptedModel } from '../support/model.ts';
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
  await see('needs an API key, and none was given');
  await page.getByLabel('Key').fill('guess');
  await button('Connect').click();
  await see('refused the API key');
  expect(await page.getByRole('dialog').innerText()).not.toContain('JUNIOR_');
  await audit('models-connect');
  await page.getByLabel('Key').fill('sesame');
  await button('Connect').click();

  await button('Model: scripted').waitFor();
  await expect.poll(() => page.evaluate(() => document.activeElement?.id)).toBe('composer');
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

test('a task follows a change of server, the status bar tells of a dead one, and a disconnection is undone', async () => {
  const first = await scriptedModel([hang()], { model: 'first' });
  const second = await scriptedModel([say('From the second.')], { model: 'second' });
  const { page, button, see, send, request, audit } = await windowOn();
  const state = page.getByTitle('Open the model’s page');
  await request('models/connect', { baseUrl: second.baseUrl, context: 20_000 });
  await request('models/connect', { baseUrl: first.baseUrl });
  await send('Hi');
  await expect.poll(() => first.requests.length).toBe(1);
  await button('Model: first').click();
  await page.getByRole('menuitem', { name: /^second at/ }).click();
  await button('Change').click();
  await see('From the second.');
  await see(/of 20k$/);
  expect(first.requests).toMatchObject([{ aborted: true }]);

  await second.close();
  await page.evaluate(() => dispatchEvent(new Event('focus')));
  await state.getByText('second · Not available').waitFor();
  await state.click();
  await button('More for this model').click();
  await page.getByRole('menuitem', { name: 'Disconnect…' }).click();
  await button('Disconnect').click();
  await state.getByText('No model').waitFor();
  await audit('models-used');
  await button('Undo').click();
  await state.getByText('second').waitFor();
});

test('a wrong path and an unclear number are refused, a hanging hub is cancelled, and the form outlives a reload', async () => {
  const hub = await hubServer({ 'someone/slow': tinyModel() });
  Object.assign(hub, { longest: 1, stalls: true });
  const { page, button, see, request, audit } = await windowOn({ HF_ENDPOINT: hub.url });
  await button('Models').click();
  const path = page.getByRole('textbox', { name: 'Path of llama-server' });
  await path.fill('/no/such/llama-server');
  await path.press('Enter');
  await see('There is no program at /no/such/llama-server');

  await button('Another model…').click();
  await page.getByLabel('Model', { exact: true }).fill('someone/slow');
  await page.getByLabel('Context, in tokens').fill('600.000');
  await page.reload();
  await button('Another model…').click();
  const start = page.getByRole('dialog').getByRole('button', { name: 'Start' });
  await start.click();
  await see('If you mean 600000, leave it out.');
  await page.getByLabel('Context, in tokens').fill('');
  await start.click();
  const waiting = page.getByRole('dialog', { name: 'Checking what this model needs' });
  await waiting.waitFor();
  await audit('models-waiting');
  await waiting.getByRole('button', { name: 'Cancel' }).click();
  await expect.poll(() => start.isEnabled()).toBe(true);
  expect(await request('models/status', {})).toMatchObject({ choice: null, preferences: { llamaServer: '' } });
});

describe.skipIf(noShell)('with a stand-in llama-server that needs a shell', () => {
  test('a refused download leads to the starter, which is fetched once agreed to, and can be deleted', async () => {
    const starter = 'ggml-org/SmolLM3-3B-GGUF:Q4_K_M';
    const hub = await hubServer({ 'HuggingFaceTB/SmolLM3-3B': tinyModel() });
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
    await see('Junior will use constrained calls.');
    await button('Server log').click();
    await see('server is listening');
    await audit('models-ready');

    await button('Stop').click();
    await see('It starts with your next message.');
    await button(`Delete ${starter}`).click();
    await button('Delete').click();
    await page.getByRole('region', { name: 'On disk' }).waitFor({ state: 'detached' });
    await see('Press Start to download what it still needs.');
    await button('New chat').click();
    await page.getByRole('group', { name: 'Current model' }).getByText('Not downloaded').waitFor();
  });

  test('tuning shows before and after, can be reset and brought back, and a dropped setting is told', async () => {
    const { page, button, see, request, audit } = await windowOn({ UNKNOWN_FLAG: '--spec-type' });
    await request('models/start', { choice: { kind: 'llama.cpp', model: await tinyGguf(), flags: [] } });
    await button('Models').click();
    await see('The server runs without drafting from earlier text');
    await button('Tune…').click();
    await button('Tune').click();
    const chart = page.getByRole('img', { name: /Tokens per second before and after/ });
    await chart.getByText('Rewritten file').waitFor();
    await see('long drafts from earlier text: it did not run.');
    await audit('models-tuned');

    await button('Reset…').click();
    await button('Reset').click();
    await chart.waitFor({ state: 'detached' });
    await button('Undo').click();
    await chart.waitFor();
  });

  test('tuning shows its progress, and Cancel ends it with nothing kept', async () => {
    const { page, button, see, request } = await windowOn({ HANGS_WHEN_TIMED: '1' });
    await request('models/start', { choice: { kind: 'llama.cpp', model: await tinyGguf(), flags: [] } });
    await button('Models').click();
    await button('Tune…').click();
    await button('Tune').click();
    await page.getByRole('progressbar', { name: /Timing the present settings/ }).waitFor();
    await button('Cancel').click();
    await see('It starts with your next message.');
    expect((await request('models/status', {})).tuning).toBeUndefined();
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

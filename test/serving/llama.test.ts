import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { LlamaChoice } from '../../src/protocol/serving.ts';
import { inspectProcess } from '../../src/system/processes/table.ts';
import { put, scratch } from '../support/folders.ts';
import { hubServer } from './support/hub.ts';
import { llamaPid, machineWith, never, noShell, servingOn } from './support/machine.ts';
import { tinyGguf, tinyModel } from './support/tiny-model.ts';

const llama = (model: string, more: Partial<LlamaChoice> = {}): LlamaChoice => ({
  kind: 'llama.cpp',
  model,
  flags: [],
  ...more,
});
const small = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';

async function started(more: Partial<LlamaChoice> = {}) {
  const env = machineWith();
  const opened = servingOn(env);
  await opened.serving.start(llama(await tinyGguf(), more));
  return { ...opened, env, pid: llamaPid(opened.home) };
}

async function withHub(repos: Parameters<typeof hubServer>[0]) {
  const hub = await hubServer(repos);
  return { hub, ...servingOn(machineWith(undefined, { HF_ENDPOINT: hub.url })) };
}

describe.skipIf(noShell)('llama-server, as a stand-in that needs a shell', () => {
  test('a start that another Junior has under way shows as that, and then as it ended', async () => {
    const env = machineWith();
    const first = servingOn(env);
    const second = servingOn(env, first.store);
    const model = await tinyGguf();
    await first.ask['models/start']({ choice: llama(model, { flags: ['--never-ready'] }), update: false });
    await expect
      .poll(() => second.ask['models/status']({}))
      .toMatchObject({ now: { state: 'starting-elsewhere' }, needsDownload: false });

    await first.serving.start(llama(model));
    await expect.poll(() => second.serving.now().state, { timeout: 10_000 }).toBe('ready');
  });

  test('a model of the first catalogue is announced, then downloaded, converted, started and tested, and can be deleted', async () => {
    const { hub, serving, ask, home } = await withHub({ [small]: tinyModel() });
    const choice = llama('smollm2-1.7b');
    const bytes = Object.values(tinyModel()).reduce((sum, content) => sum + Buffer.byteLength(content), 0);
    expect(await ask['models/outlook']({ choice })).toMatchObject({ downloads: [{ what: small, bytes }] });
    expect(hub.requests.filter(({ path }) => path.includes('resolve'))).toEqual([]);

    await serving.start(choice);
    expect(await ask['models/status']({})).toMatchObject({
      now: { state: 'ready' },
      selfTest: { model: small, context: 8_192 },
    });
    const [folder = ''] = readdirSync(join(home, 'models'));
    expect(readdirSync(join(home, 'models', folder))).toEqual(['label.json', 'model-Q8_0.gguf']);
    expect(await ask['models/outlook']({ choice })).toMatchObject({ downloads: [] });

    await expect(ask['models/delete']({ id: small, runner: 'llama.cpp' })).rejects.toThrow('in use');
    await ask['models/stop']({});
    await ask['models/delete']({ id: small, runner: 'llama.cpp' });
    expect(await ask['models/stored']({})).toEqual([]);
    await expect(serving.endpoint(never)).rejects.toThrow('has to be downloaded first');
  });

  test.each([
    ['ggml-org/SmolLM3-3B-GGUF', 'SmolLM3-Q4_K_M.gguf'],
    ['HuggingFaceTB/SmolLM3-3B', 'model-Q4_0.gguf'],
  ])('the starter comes from %s where the hub serves no better, and gets Junior’s template', async (repo, file) => {
    const files = repo.endsWith('GGUF')
      ? { [file]: readFileSync(await tinyGguf()) }
      : tinyModel({ model_type: 'smollm3' });
    const { serving, ask } = await withHub({ [repo]: files });
    const choice = llama('smollm3-3b');
    expect((await ask['models/outlook']({ choice })).downloads).toMatchObject([
      { what: expect.stringContaining(repo) },
    ]);
    await serving.start(choice);
    const [, model, template] = /--model (\S+) .*--chat-template-file (\S+)/.exec(await ask['models/logs']({}));
    expect([basename(model), existsSync(template)]).toEqual([file, true]);
    expect((await ask['models/offers']({})).offers.find(({ row }) => row.starter).downloaded).toBe(true);
  });

  test('the part that sees is downloaded with its model and loaded, unless a flag says otherwise', async () => {
    const gguf = readFileSync(await tinyGguf());
    const files = { 'b-Q4_K_M.gguf': gguf, 'mmproj-BF16.gguf': 'brain', 'mmproj-F16.gguf': 'half' };
    const { serving, ask } = await withHub({ 'a/b': files });
    expect((await ask['models/outlook']({ choice: llama('a/b') })).downloads).toMatchObject([
      { bytes: gguf.length + 4 },
    ]);
    await serving.start(llama('a/b'));
    expect(await ask['models/logs']({})).toMatch(/--model \S+b-Q4_K_M\.gguf .*--mmproj \S+mmproj-F16\.gguf/);
    await serving.start(llama('a/b', { flags: ['--no-mmproj'] }));
    expect(await ask['models/logs']({})).not.toContain('mmproj-F16');
  });

  test('a refused download offers the starter and a token, and the token then opens it', async () => {
    const { hub, serving, ask } = await withHub({ 'a/b': { 'b-Q4_K_M.gguf': readFileSync(await tinyGguf()) } });
    hub.token = 'hf_secret';
    expect(await ask['models/outlook']({ choice: llama('a/b') })).toMatchObject({
      failure: { fixes: [{ action: 'start', choice: llama('smollm3-3b') }, { action: 'token' }] },
    });

    await ask['models/token']({ token: 'hf_secret' });
    await serving.start(llama('a/b'));
    expect(await ask['models/stored']({})).toMatchObject([{ id: 'a/b', complete: true }]);
  });

  test('a gated model leads to its page', async () => {
    const { hub, ask } = await withHub({});
    hub.interruptions.push({ status: 403, headers: { 'x-error-code': 'GatedRepo' } });
    const { failure } = await ask['models/outlook']({ choice: llama('a/b:Q8_0') });
    expect([failure.cause, failure.fixes[0].url]).toEqual([
      expect.stringContaining('gated'),
      'https://huggingface.co/a/b',
    ]);
  });

  test('AMD’s and Intel’s cards are learned from the program, and not those that share the machine’s memory', async () => {
    const DEVICES = [
      'Vulkan0: AMD Radeon RX 7900 XTX (RADV NAVI31) (24560 MiB, 24000 MiB free)',
      'Vulkan1: AMD Radeon 780M (RADV PHOENIX) (32000 MiB, 31000 MiB free)',
      'Vulkan2: Intel(R) Arc(tm) B580 Graphics (BMG G21) (12216 MiB, 12000 MiB free)',
      'Vulkan3: Intel(R) Arc(TM) 140V GPU (16GB) (16000 MiB, 16000 MiB free)',
    ]
      .map((line) => `  ${line}\r\n`)
      .join('');
    const { hardware, offers } = await servingOn(machineWith(undefined, { DEVICES })).ask['models/offers']({});
    expect(hardware.otherGpus.map(({ totalBytes }) => totalBytes / 2 ** 20)).toEqual([24_560, 12_216]);
    expect(offers.find(({ recommended }) => recommended)).toMatchObject({
      row: { name: 'qwen3.8-27b-q4' },
      fit: { on: '2 GPUs' },
    });
  });

  test('a model that cannot be converted is refused before its weights are fetched', async () => {
    const { hub, serving } = await withHub({ 'a/b': tinyModel({ model_type: 'qwen3' }) });
    await expect(serving.start(llama('a/b'))).rejects.toThrow('Choose a GGUF version');
    expect(hub.requests.filter(({ path }) => path.endsWith('.safetensors'))).toEqual([]);
  });

  test('a download shows its bytes, and Stop cancels it', async () => {
    const { hub, serving, ask } = await withHub({ 'a/b': { 'b.gguf': Buffer.alloc(9_000) } });
    Object.assign(hub, { longest: 4_000, stalls: true });
    await ask['models/start']({ choice: llama('a/b') });
    await expect
      .poll(serving.now)
      .toMatchObject({ progress: { phase: 'weights', bytes: { done: 4_000, total: 9_000 } } });

    await ask['models/stop']({});
    expect(serving.now()).toEqual({ state: 'stopped' });
    expect(await ask['models/outlook']({ choice: llama('a/b') })).toMatchObject({ downloads: [{ bytes: 5_000 }] });
  });

  test('a local folder works, of GGUF or of safetensors, and is left as it was', async () => {
    const { serving } = servingOn(machineWith());
    for (const folder of [dirname(await tinyGguf()), scratch(tinyModel())]) {
      const before = readdirSync(folder);
      await serving.start(llama(folder));
      expect([serving.now().state, readdirSync(folder)]).toEqual(['ready', before]);
    }
    await expect(serving.start(llama(join(scratch({ 'x.gguf': 'text' }), 'x.gguf')))).rejects.toThrow(
      'not a GGUF model',
    );
    await expect(serving.start(llama(join(scratch(), 'gone')))).rejects.toThrow('does not exist');
  });

  test('the server is on loopback, wants a key that no listing or log shows, and ends with Junior', async () => {
    const { serving, ask, pid } = await started({ flags: ['--threads', '3'] });
    const { baseUrl, apiKey = '' } = await serving.endpoint(never);
    const command = (await inspectProcess(pid))?.command;

    expect(command).toMatch(/--host 127\.0\.0\.1 .*--ctx-size 16384 .*--threads 3/);
    expect((await fetch(`${baseUrl}/models`)).status).toBe(401);
    expect(`${command} ${await ask['models/logs']({})}`).not.toContain(apiKey);
    await serving.close();
    expect(await inspectProcess(pid)).toBeUndefined();
  });

  test('a server that the user keeps is taken up by the next Junior', async () => {
    const { serving, ask, env, store, home, pid } = await started();
    await ask['models/prefer']({ keepRunning: true, llamaServer: '' });
    const endpoint = await serving.endpoint(never);
    await serving.close();

    expect(await servingOn(env, store).serving.endpoint(never)).toEqual(endpoint);
    expect(llamaPid(home)).toBe(pid);
  });

  test('of starts and stops that are asked for at once, the last one holds', async () => {
    const { serving, ask } = await started();
    const choice = llama(await tinyGguf());
    const first = expect(serving.start(choice)).rejects.toThrow('cancelled');
    const stopped = ask['models/stop']({});
    const last = serving.start(choice);
    await Promise.all([first, stopped]);
    expect(serving.now().state).toBe('starting');
    await last;
    expect(serving.now().state).toBe('ready');
  });

  test('two that need the stopped model at once start one server between them', async () => {
    const { serving, ask, env, store, home } = await started();
    await ask['models/stop']({});
    const labels: string[] = [];
    const both = [serving, servingOn(env, store).serving].map(async (each) => {
      await each.endpoint(never, (label) => labels.push(label));
      return llamaPid(home);
    });

    expect(new Set(await Promise.all(both)).size).toBe(1);
    expect(labels).not.toContain('Testing the model');
  });

  test('a crash is noticed, and a task that waits gets the server back', async () => {
    const { serving, pid, home } = await started();
    process.kill(pid, 'SIGKILL');
    await expect.poll(serving.now).toMatchObject({ failure: { cause: expect.stringContaining('was killed') } });

    await serving.whenBack(never);
    expect(serving.now().state).toBe('ready');
    expect(llamaPid(home)).not.toBe(pid);
  });

  test('a server stopped from elsewhere is no crash, and stays stopped', async () => {
    const { serving, env, store } = await started();
    await servingOn(env, store).ask['models/stop']({});
    await expect(serving.whenBack(AbortSignal.timeout(700))).rejects.toThrow('timeout');
    expect(serving.now()).toEqual({ state: 'stopped' });
  });

  test('a process that has since been given the server’s id is left alone', async () => {
    const { ask, home } = await started();
    await ask['models/stop']({});
    const record = JSON.parse(readFileSync(join(home, 'llama', 'server.json'), 'utf8'));
    put(home, { 'llama/server.json': JSON.stringify({ ...record, pid: process.pid }) });
    await expect(ask['models/stop']({})).resolves.toBeUndefined();
  });

  test('cancelling a start ends the loading server', async () => {
    const { ask, home } = servingOn(machineWith());
    await ask['models/start']({ choice: llama(await tinyGguf(), { flags: ['--never-ready'] }) });
    await expect.poll(() => llamaPid(home)).not.toBe(0);
    await ask['models/stop']({});
    expect(await inspectProcess(llamaPid(home))).toBeUndefined();
  });

  test.each([
    [{ context: 131_072 }, 'do not fit in memory', 'Restart with a context of 65,536'],
    [{ flags: ['--no-such-flag'] }, 'does not accept --no-such-flag', 'Start without the extra flags'],
    [{ flags: ['--port', '1'] }, 'sets the address and the key itself', 'Start without the extra flags'],
  ])('a start with %o fails with its cause, and the first fix works', async (more, cause, label) => {
    const { serving } = servingOn(machineWith());
    await expect(serving.start(llama(await tinyGguf(), more))).rejects.toThrow(cause);
    const now = serving.now();
    const fix = now.state === 'failed' ? now.failure.fixes[0] : undefined;
    expect(fix?.label).toBe(label);

    if (fix?.action === 'start') await serving.start(fix.choice);
    expect(serving.now().state).toBe('ready');
  });
});

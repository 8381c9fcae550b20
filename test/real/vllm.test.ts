import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Transformer } from '@napi-rs/image';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { openApp } from '../../src/app/app.ts';
import { attachmentOf } from '../../src/engine/attachments.ts';
import { catalogue } from '../../src/serving/catalogue.ts';
import { openVllm } from '../../src/serving/vllm/backend.ts';
import { planFor } from '../../src/serving/vllm/plan.ts';
import { settingsFor } from '../../src/serving/vllm/speed.ts';
import { read, scratch } from '../support/folders.ts';
import { servicesOf, whyNoCompose } from '../vllm/support/compose.ts';
import { type Podman, startPodman, whyNoPodman } from '../vllm/support/podman.ts';
import { choiceOf, failureOf, gpu, launchOf } from '../vllm/support/stand-in.ts';
import { VLLM_IMAGE, vllmImageStore } from './support/vllm-image.ts';
import { realSafetensors, visionWeights } from './weights.ts';

const unable = whyNoPodman('debootstrap');
let podman: Podman;

beforeAll(async () => {
  if (!unable) podman = await startPodman(vllmImageStore());
});
beforeEach(({ skip }) => skip(Boolean(unable), unable));
afterAll(() => podman?.close());

/** What vLLM's own parser has against each command line: null for nothing. */
async function objectionsTo(commands: string[][]) {
  const script = readFileSync(join(import.meta.dirname, 'support/accept-flags.py'), 'utf8');
  const python = ['podman', 'run', '--rm', '--network', 'none', '--entrypoint', 'python3', VLLM_IMAGE];
  const said = await podman.run(...python, '-c', script, JSON.stringify(commands));
  return JSON.parse(said.split('\n').at(-1) ?? '');
}

test('vLLM accepts the flags and parsers of every catalogue row, model family and Compose file', async () => {
  const cards = { gpus: [0, 1, 2, 3].map((index) => gpu(48, 40, { index })) };
  const rows = catalogue.rows.filter(({ runner }) => runner === 'vllm');
  const commands = [
    ...rows.map(({ name }) => planFor(choiceOf({ model: name }), cards).command),
    planFor(choiceOf({ model: rows[0].name, context: 41_000, tensorParallel: 2, pipelineParallel: 2 }), cards).command,
    ...settingsFor(planFor(choiceOf({ model: rows[0].name }), cards))
      .flatMap(({ options }) => Object.values(options))
      .map(({ flags }) => ['any/model', ...flags]),
    ...catalogue.families.map(({ toolParser, reasoningParser, flags }) => [
      ...['any/model', '--enable-auto-tool-choice', '--tool-call-parser', toolParser, ...flags],
      ...(reasoningParser ? ['--reasoning-parser', reasoningParser] : []),
    ]),
    ...(whyNoCompose ? [] : ['vllm', 'multi-node']).flatMap((file) =>
      Object.values(servicesOf(file)).map(({ command }) => command),
    ),
  ];
  const wrong = [
    ['any/model', '--no-such-flag'],
    ['any/model', '--tool-call-parser', 'nonsense'],
  ];
  expect(await objectionsTo([...commands, ...wrong])).toEqual([
    ...commands.map(() => null),
    expect.stringContaining('unrecognized arguments: --no-such-flag'),
    'unknown parser nonsense',
  ]);
});

test("a context above the model's limit is explained, with a restart at that limit", async () => {
  const vllm = openVllm({ home: scratch(), env: { DOCKER_HOST: `unix://${podman.socket}`, HF_HUB_CACHE: scratch() } });
  const choice = choiceOf({
    model: await realSafetensors(),
    image: VLLM_IMAGE,
    context: 100_000,
    port: await podman.bridge(),
  });
  onTestFinished(() => vllm.remove(choice));
  expect(await failureOf(vllm.start(choice, launchOf()))).toMatchObject({
    cause: 'The context is longer than this model was made for.',
    fixes: [{ label: 'Restart with a context of 8,192', choice: { context: 8192 } }],
  });
});

test('Junior starts vLLM in a container, does a task through it, and stops it on quitting', async ({ annotate }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('DOCKER_HOST', `unix://${podman.socket}`);
  vi.stubEnv('HF_HUB_CACHE', scratch());
  vi.stubEnv('VLLM_CPU_OMP_THREADS_BIND', 'nobind');
  const app = openApp({ home: scratch(), userHome: scratch() });
  const { serving, engine } = app;
  const phases = new Set<string>();
  app.subscribe(() => {
    const now = serving.now();
    if (now.state === 'starting') phases.add(now.progress.phase);
  });

  try {
    // On a processor, bfloat16 reads several times slower, and compiling takes longer than the task.
    const flags = ['--dtype', 'float32', '--enforce-eager'];
    await serving.start(
      choiceOf({ model: await realSafetensors(), image: VLLM_IMAGE, flags, port: await podman.bridge() }),
    );
    const { selfTest } = await serving.requests['models/status']({});
    await annotate(`Self-test: ${JSON.stringify(selfTest)}`);
    expect([...phases]).toEqual(expect.arrayContaining(['loading', 'compiling', 'testing']));
    expect(selfTest).toMatchObject({ model: 'SmolLM2-1.7B-Instruct', context: 8192, calls: 'constrained' });
    const { baseUrl, apiKey } = await serving.endpoint(new AbortController().signal);
    expect((await fetch(`${baseUrl}/models`)).status).toBe(401);

    const folder = scratch();
    const { id } = engine.chats.create({ folder, access: 'write' }, { own: true });
    engine.send(id, { text: 'Create hello.txt containing the word hello', planning: false, approvals: 'plan' });
    const { status, pause, usage } = await engine.settled(id);
    await annotate(`Task: ${JSON.stringify({ status, pause, usage })}`);
    expect(read(folder, 'hello.txt')).toMatch(/hello/i);

    expect(await serving.requests['models/figures']({})).toMatchObject({
      memoryBytes: expect.any(Number),
      cacheUse: expect.any(Number),
      waiting: 0,
    });
    const log = await serving.requests['models/logs']({});
    expect(log).toContain('Application startup complete');
    expect(log).not.toContain(apiKey);
  } finally {
    await app.close();
  }
  expect(await podman.run('podman', 'ps', '--quiet')).toBe('');
});

test('a vision model reads a word from a picture', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('DOCKER_HOST', `unix://${podman.socket}`);
  vi.stubEnv('HF_HUB_CACHE', scratch());
  vi.stubEnv('VLLM_CPU_OMP_THREADS_BIND', 'nobind');
  const app = openApp({ home: scratch(), userHome: scratch() });
  const { serving, engine, store } = app;
  try {
    // It would cut a picture into seventeen tiles, each of which takes seconds on a processor.
    const flags = ['--dtype', 'float32', '--enforce-eager', '--mm-processor-kwargs', '{"size":{"longest_edge":512}}'];
    await serving.start(
      choiceOf({ model: await visionWeights(), image: VLLM_IMAGE, flags, port: await podman.bridge() }),
    );
    const word = '<text x="256" y="160" font-family="DejaVu Sans" font-size="96" text-anchor="middle">WALNUT</text>';
    const bytes = await Transformer.fromSvg(
      `<svg xmlns="http://www.w3.org/2000/svg" width="512" height="256">${word}</svg>`,
      'white',
    ).png();
    const { id } = engine.chats.create(null);
    engine.send(id, {
      text: 'Which word is in the picture?',
      attachments: [await attachmentOf(store.blobs, 'word.png', bytes)],
    });
    expect((await engine.settled(id)).pause).toBeNull();
    expect(engine.chats.get(id).state.finished[0].answer).toMatch(/walnut/i);
  } finally {
    await app.close();
  }
});

import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { catalogue } from '../../src/serving/catalogue.ts';
import { readFlags, wordsOf } from '../../src/serving/vllm/flags.ts';
import { planFor, sourceOf } from '../../src/serving/vllm/plan.ts';
import { specFor } from '../../src/serving/vllm/spec.ts';
import { choiceOf, failureOf, gpu, KEY, TOKEN } from './support/stand-in.ts';

const plan = (fields, gpus = [gpu(32)], driver = '580.65') => planFor(choiceOf(fields), { gpus, driver });
const line = (...args: Parameters<typeof plan>) => plan(...args).command.join(' ');
const cards = (count: number, gib: number) => Array.from({ length: count }, (_, index) => gpu(gib, gib, { index }));

test('a catalogue model gets its pinned image, its parsers and the prefix cache', () => {
  expect(plan({ model: 'qwen3.8-27b-int4' }).image).toBe(catalogue.image);
  expect(line({ model: 'qwen3.8-27b-int4' })).toBe(
    'RedHatAI/Qwen3.8-27B-INT4 --enable-prefix-caching --enable-prompt-tokens-details --allowed-origins [] ' +
      '--disable-uvicorn-access-log --max-num-seqs 8 --enable-auto-tool-choice --tool-call-parser qwen3_coder --kv-cache-dtype fp8 ' +
      '--reasoning-parser qwen3 --max-model-len auto --gpu-memory-utilization 0.92 --limit-mm-per-prompt {"video":0}',
  );
  expect(line({ model: 'qwen3.6-35b-nvfp4' })).toMatch(/--gpu-memory-utilization 0.85 .* --max-model-len 65536/);
  expect(line({ model: 'someone/unheard-of' })).not.toContain('tool');
});

test('the part that sees is loaded only where it leaves a long context, and never against the user’s flags', () => {
  const model = 'qwen3.8-27b-int4';
  expect(line({ model }, [gpu(48)])).toMatch(
    /qwen3_coder --kv-cache-dtype fp8 --reasoning-parser qwen3 --max-model-len 262144/,
  );
  expect(line({ model }, [gpu(32, 26)])).toContain('--language-model-only');
  expect(line({ model, flags: ['--language-model-only'] }, [gpu(48)])).toContain('--language-model-only');
});

test('the share of GPU memory follows what is free, and says so', () => {
  expect(plan({ model: 'gpt-oss-20b' }, [gpu(24, 19)]).note).toBe(
    'other programs hold 5.4 GB of GPU memory, so it takes 76%',
  );
  expect(line({ model: 'gpt-oss-20b' }, [gpu(24, 19)])).toContain('--gpu-memory-utilization 0.76');
  expect(line({ model: 'gpt-oss-20b' }, [gpu(16)])).toContain('--max-model-len auto');
});

test('a GPU that shares the machine’s memory takes half of it at most, unless the user says otherwise', () => {
  const spark = [gpu(120, 115, { shared: true })];
  for (const model of ['qwen3.8-27b-fp8', 'qwen3.6-35b-nvfp4', 'a/b'])
    expect(line({ model }, spark)).toMatch(/--gpu-memory-utilization 0.5( |$)/);
  expect(plan({}, spark).note).toBeUndefined();
  expect(line({ flags: ['--gpu-memory-utilization', '0.7'] }, spark)).toContain('--gpu-memory-utilization 0.7');
});

test('a card before Ampere gets no 8-bit cache, and is not promised the context that one would give', () => {
  const turing = line({ model: 'qwen3.8-27b-int4' }, [gpu(32, 32, { compute: 7.5 })]);
  expect(turing).toMatch(/--kv-cache-dtype auto .*--max-model-len auto/);
});

test.for([
  ['Qwen/Qwen3-30B-A3B-Instruct-2507', 'hermes', undefined],
  ['Qwen/Qwen3-Next-80B-A3B-Instruct', 'hermes', undefined],
  ['Qwen/Qwen3-30B-A3B-Thinking-2507', 'hermes', 'qwen3'],
  ['Qwen/Qwen3-Coder-30B-A3B-Instruct', 'qwen3_coder', undefined],
  ['/models/Ministral-3-14B-Instruct-2512', 'mistral', undefined],
  ['mistralai/Ministral-3-14B-Reasoning-2512', 'mistral', 'mistral'],
  ['mistralai/Magistral-Small-2509', 'mistral', 'mistral'],
  ['nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16', 'qwen3_coder', 'nemotron_v3'],
  ['MiniMaxAI/MiniMax-M2', 'minimax_m2', 'minimax_m2'],
])('%s gets its own parsers', ([model, ...parsers]) => {
  const flags = readFlags(plan({ model }).command.slice(1));
  expect(['--tool-call-parser', '--reasoning-parser'].map((name) => flags.get(name)?.[1])).toEqual(parsers);
});

test('vLLM is never asked for more memory than a card has free', async () => {
  const card = fc.record({
    total: fc.integer({ min: 8, max: 192 }),
    free: fc.double({ min: 0.2, max: 1, noNaN: true }),
  });
  const fits = fc.property(fc.array(card, { minLength: 1, maxLength: 8 }), (sizes) => {
    const gpus = sizes.map(({ total, free }, index) => gpu(total, total * free, { index }));
    const share = Number(plan({ pipelineParallel: gpus.length }, gpus).command.at(-1));
    return share > 0 && gpus.every(({ totalBytes, freeBytes }) => share * totalBytes < freeBytes);
  });
  await fc.assert(fits, { seed: 1 });
});

test('a model takes the freest card, or as few as hold it', () => {
  expect(plan({ model: 'gpt-oss-20b' }, [gpu(24, 20), gpu(24, 24, { index: 1 })]).device).toEqual({
    kind: 'nvidia',
    indexes: [1],
  });
  expect(line({ model: 'qwen3.8-27b-fp8' }, cards(4, 24))).toContain('--tensor-parallel-size 2');
  expect(line({ model: 'qwen3.8-27b-fp8' }, cards(3, 16))).toContain('--pipeline-parallel-size 3');
  const asked = plan({ tensorParallel: 2, flags: ['-pp=2'] }, cards(8, 24));
  expect(asked.device).toEqual({ kind: 'nvidia', indexes: [0, 1, 2, 3] });
});

test("the user's flags replace Junior's, in any spelling", () => {
  const flags = [
    '--no-enable-prefix-caching',
    '--kv_cache_dtype=auto',
    '--gpu-memory-utilization',
    '0.99',
    '--seed',
    '-1',
  ];
  const command = line({ model: 'qwen3.8-27b-int4', flags });
  for (const word of flags) expect(command).toContain(word);
  expect(command).not.toMatch(/--enable-prefix-caching|fp8|0\.92/);
});

test('reading flags keeps every word of the last of each, and reading them again changes nothing', async () => {
  const flag = fc.tuple(
    fc.constantFrom('--a', '--b-c', '--b_c', '-tp'),
    fc.array(fc.constantFrom('1', '-1', 'x y', '{}', '')),
  );
  const stable = fc.property(fc.array(flag, { minLength: 1 }), (groups) => {
    const flags = readFlags(groups.flat(2));
    expect([...flags.values()]).toContainEqual(groups.at(-1)?.flat());
    expect(readFlags(wordsOf(flags))).toEqual(flags);
  });
  await fc.assert(stable, { seed: 1 });
});

test('the image suits the driver, or the lack of a GPU', () => {
  expect(plan({}, [gpu(24)], '575.57.08').image).toBe(`${catalogue.image}-cu129`);
  expect(plan({}, [])).toMatchObject({ image: catalogue.image.replace(':', '-cpu:'), device: { kind: 'cpu' } });
  expect(plan({ image: 'vllm/vllm-openai-rocm:v1' }, []).device).toEqual({ kind: 'amd' });
});

test.for([
  [
    { model: 'qwen3.8-27b-int4' },
    [gpu(24, 19)],
    'needs about 21.9 GB of GPU memory, and 20.4 GB is free. Other programs hold 5.4 GB',
  ],
  [{ model: 'qwen3.8-27b-int4' }, [], 'needs an NVIDIA GPU'],
  [{ model: 'qwen3.6-35b-nvfp4' }, [gpu(48, 48, { compute: 8.9 })], 'compute capability 10 or more; Test GPU has 8.9'],
  [{}, [gpu(24, 0.1)], 'needs more GPU memory'],
  [{ tensorParallel: 2 }, [gpu(24)], 'ask for 2 GPUs, and 1 can be used'],
  [{ model: '--help' }, [gpu(24)], 'is not a catalogue name'],
  [{ model: '../weights' }, [gpu(24)], 'is not a catalogue name'],
  [{ flags: ['8'] }, [gpu(24)], 'must begin with a flag'],
  [{ flags: [`--api_key=${KEY}`] }, [gpu(24)], 'Remove --api-key'],
  [{ flags: ['--hf-token', KEY] }, [gpu(24)], 'Remove --hf-token'],
])('%j is refused before anything is downloaded', async ([fields, gpus, cause]) => {
  const failure = await failureOf(() => plan(fields, gpus));
  expect(failure.cause).toContain(cause);
  expect(JSON.stringify(failure)).not.toContain(KEY);
});

test('a folder is named by its last part, and a snapshot is mounted with the files that its links lead to', () => {
  expect(sourceOf('C:\\models\\Qwen3-8B\\')).toEqual({
    kind: 'folder',
    name: 'Qwen3-8B',
    folder: 'C:\\models\\Qwen3-8B',
    inside: '',
  });
  const snapshot = plan({ model: '/hub/models--Qwen--Qwen3-8B/snapshots/abc' });
  expect(snapshot.source).toMatchObject({ name: 'Qwen/Qwen3-8B', folder: '/hub/models--Qwen--Qwen3-8B' });
  expect(snapshot.command.join(' ')).toMatch(/^\/model\/snapshots\/abc .*--tool-call-parser hermes/);
});

test('the container has its GPUs, a loopback port, no telemetry, and keys only in its environment', () => {
  const setting = { hubCache: '/hub', volume: 'v', labels: {}, port: undefined, key: KEY, hubToken: TOKEN, env: {} };
  const { Env, ...rest } = specFor(plan({}), { ...setting, engine: 'Docker' });
  expect(Env).toEqual(expect.arrayContaining(['VLLM_NO_USAGE_STATS=1', `VLLM_API_KEY=${KEY}`, `HF_TOKEN=${TOKEN}`]));
  expect(JSON.stringify(rest)).not.toContain('must-stay-secret');
  expect(rest.HostConfig).toMatchObject({
    PortBindings: { '8000/tcp': [{ HostIp: '127.0.0.1', HostPort: '' }] },
    DeviceRequests: [{ DeviceIDs: ['0'], Capabilities: [['gpu']] }],
    ShmSize: 16 * 2 ** 30,
  });
  const podman = specFor(plan({}), { ...setting, engine: 'Podman' });
  expect(podman.HostConfig?.DeviceRequests).toEqual([{ Driver: 'cdi', DeviceIDs: ['nvidia.com/gpu=0'] }]);
});

test('the container gets a proxy that it can reach, and only on this machine', () => {
  const setting = { hubCache: '/hub', volume: 'v', labels: {}, port: undefined, key: KEY, hubToken: TOKEN };
  const proxies = (HTTPS_PROXY: string, remote = false) =>
    specFor(plan({}), { ...setting, engine: 'Docker', remote, env: { HTTPS_PROXY } }).Env?.filter((entry) =>
      /_proxy=/.test(entry),
    );
  expect(proxies('proxy.test:3128')).toEqual(['https_proxy=http://proxy.test:3128', 'no_proxy=localhost,127.0.0.1']);
  expect([proxies('http://127.0.0.1:3128'), proxies('proxy.test:3128', true)]).toEqual([[], []]);
});

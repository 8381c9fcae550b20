import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLog } from '../../src/serving/vllm/container.ts';
import { pullProgress } from '../../src/serving/vllm/pull.ts';
import { progressAt, stepOf } from '../../src/serving/vllm/watch.ts';

const pull = (...events: object[]) => Array.fromAsync(pullProgress(events.map((event) => JSON.stringify(event))));
const layer = (id: string, status: string, progressDetail = {}) => ({ id, status, progressDetail });

test("a pull's bytes are summed over its layers, with a total once each has told its size", async () => {
  const seen = await pull(
    layer('v1', 'Pulling from vllm/vllm-openai'),
    layer('a', 'Pulling fs layer'),
    layer('b', 'Pulling fs layer'),
    layer('a', 'Downloading', { current: 10, total: 100 }),
    layer('b', 'Downloading', { current: 5, total: 50 }),
    layer('a', 'Extracting', { current: 3, units: 's' }),
    layer('b', 'Download complete'),
    { status: 'Status: Downloaded newer image' },
  );
  expect(seen.slice(2).map(({ bytes, label }) => bytes ?? label)).toEqual([
    { done: 10 },
    { done: 15, total: 150 },
    { done: 105, total: 150 },
    'Unpacking the vLLM image',
  ]);
});

test.for([{ errorDetail: { message: 'unexpected EOF' } }, { error: 'unexpected EOF' }])(
  '%j fails a pull that began well',
  async (event) => {
    await expect(pull(layer('a', 'Pulling fs layer'), event)).rejects.toThrow('unexpected EOF');
  },
);

test('a log reads the same, with no key or colour in it, wherever its frames are cut', async () => {
  const bytes = Buffer.from('\x1b[32mgrün\x1b[0m 模型\r\nkey=secret-key\r50%\n');
  const same = fc.property(fc.uniqueArray(fc.nat(bytes.length)), (cuts) => {
    const frames = [0, ...cuts.sort((a, b) => a - b)].flatMap((from, index) => {
      const part = bytes.subarray(from, cuts[index]);
      return [Buffer.from([1 + (index % 2), 0, 0, 0, 0, 0, 0, part.length]), part];
    });
    expect(readLog(Buffer.concat(frames), ['secret-key'])).toBe('grün 模型\nkey=[hidden]\n50%\n');
  });
  await fc.assert(same, { seed: 1 });
});

test('the phase is the furthest that any worker has logged', () => {
  const lines = [
    'Resolved architecture: LlamaForCausalLM',
    'Starting to load model',
    'Loading safetensors checkpoint shards:  25% Completed | 1/4',
    'Model loading took 18 GiB',
    'Starting to load model',
    'Capturing CUDA graphs (decode)',
    'Starting vLLM server on http://0.0.0.0:8000',
  ];
  const logs = lines.map((_, index) => lines.slice(0, index + 1).join('\n'));
  expect(logs.map((log) => progressAt(stepOf(log), log, undefined).label)).toEqual([
    'Starting vLLM',
    'Loading the weights',
    'Loading the weights, 25%',
    'Compiling and warming up',
    'Compiling and warming up',
    'Capturing CUDA graphs',
    'Opening the server',
  ]);
});

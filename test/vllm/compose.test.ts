import { beforeEach, expect, test } from 'vitest';
import { catalogue, rowOf } from '../../src/serving/catalogue.ts';
import { wordsOf } from '../../src/serving/vllm/flags.ts';
import { modelFlags, sourceOf } from '../../src/serving/vllm/plan.ts';
import { NO_TELEMETRY, SHARED_MEMORY_BYTES } from '../../src/serving/vllm/spec.ts';
import { SETTINGS, servicesOf, whyNoCompose } from './support/compose.ts';

beforeEach(({ skip }) => skip(Boolean(whyNoCompose), whyNoCompose));

test.for([
  ['vllm', 'vllm'],
  ['multi-node', 'head'],
  ['multi-node', 'worker'],
])('in the %s file, %s has the image and the flags that the catalogue gives its model', ([file, name]) => {
  const { image, command, environment } = servicesOf(file)[name];
  const [model, ...flags] = command;
  const row = rowOf(model, 'vllm');
  const expected = wordsOf(modelFlags(sourceOf(model)));
  expect(row?.repo).toBe(model);
  expect(image).toBe(row?.image ?? catalogue.image);
  expect(flags.slice(0, expected.length)).toEqual(expected);
  expect(environment).toMatchObject({ ...NO_TELEMETRY, VLLM_API_KEY: 'key' });
});

test('vLLM alone is on loopback, with room in shared memory', () => {
  const { ports, shm_size } = servicesOf('vllm').vllm;
  expect(ports).toMatchObject([{ host_ip: '127.0.0.1', target: 8000 }]);
  expect(Number(shm_size)).toBe(SHARED_MEMORY_BYTES);
});

test('the nodes differ only in their rank, and only the first serves', () => {
  const { head, worker } = servicesOf('multi-node', { ...SETTINGS, NODES: '3', GPUS: '4', RANK: '2' });
  const [first, other] = [head, worker].map(({ command }) => command.join(' ').split(' --node-rank '));
  expect(first[0]).toContain('--tensor-parallel-size 4 --pipeline-parallel-size 3 --nnodes 3 --master-addr 10.0.0.1');
  expect(first[1]).toBe('0 --host 127.0.0.1 --port 8000');
  expect(other).toEqual([first[0], '2 --headless']);
});

test('Langfuse publishes one port, on loopback, and sends no telemetry', () => {
  const services = servicesOf('langfuse');
  expect(Object.values(services).flatMap(({ ports = [] }) => ports)).toMatchObject([
    { host_ip: '127.0.0.1', target: 3000 },
  ]);
  for (const name of ['web', 'worker']) expect(services[name].environment.TELEMETRY_ENABLED).toBe('false');
});

test.for(['vllm', 'multi-node', 'langfuse'])('the %s file has no default secret', (file) => {
  expect(() => servicesOf(file, { HEAD: 'a', NODE: 'a' })).toThrow(/VLLM_API_KEY|LANGFUSE_SECRET/);
});

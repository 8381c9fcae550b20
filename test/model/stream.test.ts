import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { CallPiece } from '../../src/model/call-pieces.ts';
import { createStreamReader } from '../../src/model/stream.ts';

const NAMES = ['read_file', 'write_file'];

function callsFrom(pieces: CallPiece[]) {
  const reader = createStreamReader(NAMES, 1_000);
  for (const piece of pieces) reader.add({ choices: [{ delta: { tool_calls: [piece] } }] });
  reader.add({ choices: [{ finish_reason: 'tool_calls' }] });
  return reader.reply()?.calls.map((call) => [call.name, call.arguments]);
}

const CALLS = fc.array(
  fc.tuple(
    fc.constantFrom(...NAMES),
    fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })).map((args) => JSON.stringify(args)),
  ),
  { minLength: 1, maxLength: 4 },
);
const LABEL = fc.constantFrom('own', 'same', 'none');
const split = (text: string, size: number) => text.match(new RegExp(`.{1,${size}}`, 'gs')) ?? [];

test('calls come out right however a server labels and splits them', async () => {
  const habits = fc.record({ id: LABEL, index: LABEL, repeatsId: fc.boolean(), repeatsName: fc.boolean() });
  await fc.assert(
    fc.property(CALLS, habits, fc.constantFrom(1, 3, 20, 9_999), fc.boolean(), (calls, habit, size, headAlone) => {
      const pieces = calls.flatMap(([name, text], at) =>
        [...(headAlone ? [''] : []), ...split(text, size)].map((part, nth) => ({
          index: { own: at, same: 0, none: undefined }[habit.index],
          id: nth === 0 || habit.repeatsId ? { own: `id${at}`, same: 'id', none: undefined }[habit.id] : undefined,
          function: { name: nth === 0 || habit.repeatsName ? name : undefined, arguments: part },
        })),
      );
      expect(callsFrom(pieces)).toEqual(calls);
    }),
    { seed: 1, numRuns: 800 },
  );
});

test('interleaved calls are told apart by index, or else by id', async () => {
  await fc.assert(
    fc.property(CALLS, fc.boolean(), (calls, byIndex) => {
      const streams = calls.map(([name, text], at) =>
        [{ name }, ...split(text, 2).map((part) => ({ arguments: part }))].map((part) =>
          byIndex ? { index: at, id: 'same', function: part } : { index: 0, id: `id${at}`, function: part },
        ),
      );
      const rounds = Array.from({ length: Math.max(...streams.map((stream) => stream.length)) }, (_, nth) => nth);
      expect(callsFrom(rounds.flatMap((nth) => streams.flatMap((stream) => stream[nth] ?? [])))).toEqual(calls);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test.each<[string, CallPiece[]]>([
  ['arguments as an object', [{ function: { name: 'read_file', arguments: { path: 'a' } } }]],
  ['a name in two parts', [{ function: { name: 'read_' } }, { function: { name: 'file', arguments: '{"path":"a"}' } }]],
  [
    'the name last',
    [
      { index: 0, function: { arguments: '{"path":"a"}' } },
      { index: 0, function: { name: 'read_file' } },
    ],
  ],
  [
    'a new id and index on every piece',
    [
      { index: 0, id: 'a', function: { name: 'read_file', arguments: '{"path"' } },
      { index: 1, id: 'b', function: { arguments: ':"a"}' } },
    ],
  ],
  [
    'an empty echo at the end',
    [
      { index: 0, id: 'a', function: { name: 'read_file', arguments: '{"path":"a"}' } },
      { index: 0, id: 'a', function: { name: 'read_file', arguments: '' } },
      { index: 1, id: null, function: null },
    ],
  ],
])('a call with %s is one call', (_, pieces) => {
  expect(callsFrom(pieces)).toEqual([['read_file', '{"path":"a"}']]);
});

test('long output that only looks repetitive is not a runaway', () => {
  const reader = createStreamReader(NAMES, 100);
  for (let row = 0; row < 20_000; row++) reader.add({ choices: [{ delta: { content: `| row | ${row} |\n` } }] });
  expect(reader.gaveUp()).toBe(false);
});

import { expect, test } from 'vitest';
import type { ToolSpec } from '../../src/protocol/tools.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type Script, say, scriptedModel } from '../support/model.ts';

type Choice = { properties: { name?: { const: string }; arguments?: ToolSpec['parameters'] } };

/** For each request, the tools that its schema offers, with their arguments' names. */
async function offersOf(script: Script, files: Record<string, string>, planning: boolean) {
  const model = await scriptedModel(script);
  const chat = openJunior(model, { endpoint: { calls: 'constrained' } }).chat(scratch(files));
  await chat.send('Do it', { planning });
  await chat.approveAll();
  return model.requests.map(({ body }) => {
    const choices = body.response_format?.json_schema.schema.anyOf as Choice[];
    const calls = choices.flatMap(({ properties: { name, arguments: args } }) =>
      name ? [[name.const, Object.keys(args?.properties ?? {})]] : [],
    );
    return Object.fromEntries(calls);
  });
}

test('paging is offered only once a result has been cut', async () => {
  const reads = ['short.txt', 'long.txt'].map((path) => call('read_file', { path }));
  const offers = await offersOf(
    [...reads, say('Read.')],
    { 'short.txt': 'a', 'long.txt': 'line\n'.repeat(20_000) },
    false,
  );
  expect(offers.map((offer) => offer.read_file)).toEqual([['path'], ['path'], ['path', 'offset', 'limit']]);
});

test('a planner that repeats a call may only plan or answer, and a step may plan again only after trouble', async () => {
  const read = call('read_file', { path: 'new.txt' });
  const search = call('search', { pattern: 'x' });
  const script = [read, read, call('plan', { steps: ['Look'] }), search, search, search, say('Seen.'), say('Done.')];
  const offers = await offersOf(script, {}, true);
  expect(offers[1]).toHaveProperty('read_file');
  expect(Object.keys(offers[2])).toEqual(['plan']);
  expect(offers.slice(3, 7).map((offer) => 'plan' in offer)).toEqual([false, false, false, true]);
});

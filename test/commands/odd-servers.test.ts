import { expect, test } from 'vitest';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { CLAUDE, CODEX, hookFile } from '../hooks/hook-files.ts';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type ScriptedReply, say, scriptedModel } from '../support/model.ts';
import { entry, listOf, ODD } from './servers.ts';

async function work(replies: ScriptedReply[], paging = 'none') {
  const model = await scriptedModel([...replies, say('Done.')]);
  const junior = openJunior(model);
  await junior.outside.import(listOf({ shed: entry([ODD, paging]) }));
  const chat = junior.chat(scratch());
  expect((await chat.work('Go')).status).toBe('idle');
  return {
    offered: model.requests[0]?.body.tools?.flatMap((tool) => tool.function.name.match(/^mcp__shed__(.*)/)?.[1] ?? []),
    notices: chat
      .events('notice.raised')
      .map(({ text }) => text)
      .join('\n'),
    results: chat.events('tool.finished').map(({ result }) => result),
  };
}

const SOUND = ['rakes', 'answer', 'either', 'bounded', 'bare', expect.stringMatching(/^loan_list_/)];

test('a tool that cannot be used is named, and costs only itself', async () => {
  const { offered, notices, results } = await work([call('mcp__shed__either'), call('mcp__shed__either', { id: 1 })]);
  expect(offered).toEqual(SOUND);
  expect(notices).toMatch(/shed: The tool scalar .*inputSchema.type.* listed .*properties.* A tool .*its name/);
  expect(results.map(({ failed }) => failed)).toEqual([true, undefined]);
});

test.each([
  ['stuck', 2, undefined],
  ['fresh', 2, undefined],
  ['hollow', 3, undefined],
  ['broken', 2, 'Invalid cursor'],
  ['endless', 50, 'first 50 pages'],
])('a %s cursor ends the list after %i pages, with each tool once', async (paging, pages, notice) => {
  const { offered, notices, results } = await work([call('mcp__shed__rakes')], paging);
  expect(offered?.filter((name) => !name.startsWith('more'))).toEqual(SOUND);
  expect(results[0]?.text).toBe(`listed ${pages} times`);
  expect(/Invalid cursor|first 50 pages/.exec(notices)?.[0]).toBe(notice);
});

test('structured content reaches the model once, and an odd part costs only itself', async () => {
  const text = (text: string) => ({ type: 'text', text });
  const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
  const answers: [object, string][] = [
    [{ content: [text('Found 1.')], structuredContent: { rakes: ['steel'] } }, 'Found 1.\n{"rakes":["steel"]}'],
    [{ structuredContent: { count: 0 } }, '{"count":0}'],
    [{ content: null, structuredContent: [1, 2], isError: null }, '[1,2]'],
    [{ content: [text('{ "b": 2, "a": 1 }')], structuredContent: { a: 1, b: 2 } }, '{ "b": 2, "a": 1 }'],
    [{ content: [text('12')], structuredContent: { a: 1, b: 2 } }, '12\n{"a":1,"b":2}'],
    [{ content: [text('plain')], structuredContent: { result: 'plain' } }, 'plain'],
    [
      { content: [text('{"a":1}'), text('{"a":2}')], structuredContent: { result: [{ a: 1 }, { a: 2 }] } },
      '{"a":1}\n{"a":2}',
    ],
    [
      { content: [image], structuredContent: { content: [image] } },
      '[image]\nWhat the tool sent is not an image, or it is damaged.',
    ],
    [
      { content: [{ type: 'video' }, text('Saved.')], structuredContent: null },
      '[content of type video, not shown]\nSaved.',
    ],
    [{ content: 'bare words' }, 'bare words'],
    [{}, '(no output)'],
  ];
  const { results } = await work(answers.map(([result]) => call('mcp__shed__answer', { result })));
  expect(results).toEqual(answers.map(([, text]) => ({ text })));
});

test.each([CODEX, CLAUDE])('a hook in %s sees a tool’s real name, whatever the model calls it', async (source) => {
  const folder = scratch({ [source]: hookFile({ PreToolUse: { matcher: 'mcp__shed__.*', command: 'cat >> seen' } }) });
  const model = await scriptedModel([
    call('mcp__shed__rakes'),
    ({ tools }) => call(tools?.find((tool) => tool.function.name.includes('loan_list'))?.function.name ?? ''),
    say('Done.'),
  ]);
  const junior = openJunior(model);
  await junior.outside.import(listOf({ shed: entry([ODD]) }));
  const site = { folder, records: junior.store.records };
  await setTrust(
    site,
    (await listHooks(site)).hooks.map((hook) => hook.fingerprint),
    true,
  );
  await junior.chat(folder).work('Go');
  expect(read(folder, 'seen').match(/(?<="tool_name":")[^"]+/g)).toEqual(['mcp__shed__rakes', 'mcp__shed__loan.list']);
});

test('the middle of long structured data can be read on', async () => {
  const model = await scriptedModel([
    call('mcp__shed__rakes', { loans: 6_000 }),
    ({ messages }) =>
      call('search', { pattern: 'heron', path: /\[junior: cut.*?(\/\S*\w)/.exec(messages.at(-1)?.content ?? '')?.[1] }),
    say('Done.'),
  ]);
  const junior = openJunior(model);
  await junior.outside.import(listOf({ shed: entry([ODD]) }));
  const chat = junior.chat(scratch());
  await chat.work('Who has a loan?');
  expect(chat.events('tool.finished').map(({ result }) => result.text.includes('"to": "heron"'))).toEqual([
    false,
    true,
  ]);
});

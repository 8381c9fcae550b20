import { beforeEach, describe, expect, test } from 'vitest';
import type { WireRequest } from '../../src/protocol/model.ts';
import { CUT_MARK } from '../../src/protocol/tools.ts';
import { needSandbox } from '../commands/processes.ts';
import { EVERYTHING, entry, listOf } from '../commands/servers.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, refuse, type ScriptedReply, say, scriptedModel, together } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

const look = (path: string) => call('read_file', { path });
const lines = (count: number, line = (n: number) => `line ${n} of an ordinary file`) =>
  Array.from({ length: count }, (_, n) => `${line(n + 1)}\n`).join('');
const textOf = (request: WireRequest) => request.messages.map(({ content }) => content).join('\n');

/** Follows the mark in the last result. */
function readOn({ messages }: WireRequest) {
  const [, offset, path] = /offset=(\d+), in (\S+)\]/.exec(String(messages.at(-1)?.content)) ?? [];
  return call('read_file', { path, offset: Number(offset), limit: 1 });
}

describe('the results of one reply', () => {
  const FIFTH = (32_768 / 5) * 3;
  async function resultsOf(...calls: ScriptedReply[]) {
    const model = await scriptedModel([together(...calls), say('Done.')], { context: 32_768 });
    const files = { big: lines(400), small: lines(100), huge: lines(4_000), vast: lines(5_000), 'a.md': '' };
    const chat = openJunior(model).chat(scratch(files));
    await chat.work('Read');
    return chat.events('tool.finished').map(({ result }) => result.text);
  }

  test.each([0, 1, 3])('leave a large one whole where the others are small, in place %i', async (at) => {
    const others = ['*.md', 'a.*', 'b*'].map((glob) => call('list_files', { glob }));
    expect((await resultsOf(...others.toSpliced(at, 0, look('big'))))[at]).toBe(lines(400));
  });

  test('leave a later small one whole, and split the rest evenly', async () => {
    const [huge = '', vast = '', small = ''] = await resultsOf(look('huge'), look('vast'), look('small'));
    expect(small).toBe(lines(100));
    expect(huge.length / vast.length).toBeCloseTo(1, 1);
    expect(huge.length + vast.length + small.length).toSatisfy((sum: number) => sum <= FIFTH && sum > FIFTH * 0.95);
  });
});

describe('a cut result is read on from its mark', () => {
  describe('for a command', () => {
    beforeEach(needSandbox);
    test.each(['row', '这是一个很长的句子'])('that prints %s', async (word) => {
      const command = call('run_command', { command: `seq -f '${word} %g' 9000` });
      const model = await scriptedModel([command, readOn, say('Done.')], { context: 8_192 });
      await openJunior(model).chat(scratch()).work('Count');
      const last = Number(/(\d+)\n\[junior/.exec(lastTold(model, 1))?.[1]);
      expect(lastTold(model, 1).split(CUT_MARK)).toHaveLength(2);
      expect(lastTold(model, 2).split('\n')[1]).toBe(`${word} ${last + 1}`);
    });
  });

  test('for an MCP server in a chat with no folder', async () => {
    const echo = call('mcp__all__echo', { message: lines(900) });
    const model = await scriptedModel([echo, readOn, say('Done.')], { context: 32_768 });
    const junior = openJunior(model);
    await junior.outside.import(listOf({ all: entry([EVERYTHING]) }));
    const chat = junior.chat(null);
    await chat.work('Echo');
    await chat.approveAll();
    const last = Number(/line (\d+).*\n\[junior/.exec(lastTold(model, 1))?.[1]);
    expect(lastTold(model, 2)).toMatch(new RegExp(`^.lines ${last + 1}-.*\nline ${last + 1} `));
  });
});

describe('a compaction', () => {
  const names = [...'abcdefgh'];
  const files = Object.fromEntries(
    names.map((name) => [
      name,
      lines(90, (n) => (n === 45 ? `ANSWER_${name}` : `filler_${name}${n} = 'an ordinary line of code'`)),
    ]),
  );

  test.each([
    ['in one step', (reads: ScriptedReply[]) => [call('plan', { steps: ['Read'] }), ...reads], Infinity],
    ['while planning', (reads: ScriptedReply[]) => reads.toSpliced(3, 0, call('plan', { steps: ['Read'] })), Infinity],
    ['where the server takes less than it said', (reads: ScriptedReply[]) => reads, 6_000],
  ])('shows its notes all that was read %s', async (_, script, mostChars) => {
    const replies = script(names.map(look));
    const shown: string[] = [];
    const model = await scriptedModel(
      (request) => {
        if (request.tools) return replies.shift() ?? say('Done.');
        if (textOf(request).length > mostChars) return refuse(400, 'Context length exceeded');
        shown.push(textOf(request));
        return say(`Notes: ${[...new Set(textOf(request).match(/ANSWER_\w/g))].join(' ')}`);
      },
      { context: 8_192 },
    );
    const chat = openJunior(model).chat(scratch(files));
    await chat.send('Find the answers');
    expect((await chat.approveAll()).status).toBe('idle');
    const last = textOf(model.requests.findLast(({ body }) => body.tools)?.body ?? expect.unreachable());
    expect(shown.length).toBeGreaterThan(0);
    expect(names.filter((name) => !last.includes(`ANSWER_${name}`))).toEqual([]);
  });

  test('tells the user, once, when the model gives no notes', async () => {
    const replies = [1, 2].flatMap((offset) => names.map((path) => call('read_file', { path, offset })));
    const model = await scriptedModel((request) => (request.tools ? (replies.shift() ?? say('Done.')) : say('')), {
      context: 8_192,
    });
    const chat = openJunior(model).chat(scratch(files));
    expect((await chat.work('Find the answers')).status).toBe('idle');
    expect(chat.events('context.compacted').length).toBeGreaterThan(1);
    expect(chat.events('notice.raised').filter(({ text }) => text.includes('no notes'))).toHaveLength(1);
  });
});

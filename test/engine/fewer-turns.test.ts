import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { openApp } from '../../src/app/app.ts';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { defineTool } from '../../src/tools/server.ts';
import { exportChat, importChat } from '../../src/traces/archive.ts';
import { timelineOf } from '../../src/view/timeline.ts';
import { chatOn } from '../code/support.ts';
import { CLAUDE, CODEX, hookFile } from '../hooks/hook-files.ts';
import { commandLine } from '../support/cli.ts';
import { read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, hang, refuse, say, scriptedModel, together } from '../support/model.ts';
import { toolsIn } from '../workspace/support.ts';

describe('several edits', () => {
  const edits = (...pairs) => ({
    path: 'a.txt',
    edits: pairs.map(([old_string, new_string]) => ({ old_string, new_string })),
  });

  test('land together, each on the result of the last, in the file’s own encoding', async () => {
    const folder = scratch({ 'a.txt': Buffer.from('café crème brûlée\r\ntwo\r\nthree\r\n', 'latin1') });
    const { call } = await toolsIn(folder);
    const { text } = await call(
      'edit_file',
      edits(['café crème brûlée', 'one'], ['three', 'trés'], ['one\ntwo', 'one\n2']),
    );
    expect(text).toBe('Made 3 edits.');
    expect(readFileSync(join(folder, 'a.txt'), 'latin1')).toBe('one\r\n2\r\ntrés\r\n');
  });

  test('or not at all, and the answer names the one that fails', async () => {
    const folder = scratch({ 'a.txt': 'one\ntwo\ntwo\n' });
    const { call } = await toolsIn(folder);
    const answer = async (args) => (await call('edit_file', args)).text;
    expect(await answer(edits(['one', '1'], ['two', '2']))).toMatch(
      /^No edit was made, because edit 2 of 2 fails.*matches 2 places/,
    );
    expect(await answer({ ...edits(['one', '1']), old_string: 'two', new_string: '2' })).toContain('not both');
    expect(await answer({ path: 'a.txt', old_string: 'one' })).toContain('`new_string` is missing');
    expect(await answer({ path: 'a.txt', edits: [{ old_string: 'one', new_string: '1', path: 'b.txt' }] })).toContain(
      'path',
    );
    expect(read(folder, 'a.txt')).toBe('one\ntwo\ntwo\n');
  });

  test('are read in other agents’ spelling', async () => {
    const { one, folder } = await chatOn({ 'a.txt': 'one two' });
    await one(
      call('edit_file', {
        path: 'a.txt',
        edits: [
          { oldText: 'one', newText: '1' },
          { old_str: 'two', new_str: '2' },
        ],
      }),
    );
    expect(read(folder, 'a.txt')).toBe('1 2');
  });

  test.each([
    [CLAUDE, 'json.load(sys.stdin)["tool_input"]["new_string"]'],
    [CODEX, 'json.load(sys.stdin)["tool_input"]["command"]'],
  ])('are all shown to a guard in %s that expects one', async (file, text) => {
    const command = `python3 -c 'import json, sys; print("No", file=sys.stderr); sys.exit(2 if "FORBIDDEN" in ${text} else 0)'`;
    const { one, folder, junior } = await chatOn({
      'a.txt': 'one two',
      [file]: hookFile({ PreToolUse: { matcher: 'Edit', command } }),
    });
    const site = { folder, records: junior.store.records };
    await setTrust(
      site,
      (await listHooks(site)).hooks.map((hook) => hook.fingerprint),
      true,
    );
    expect(await one(call('edit_file', edits(['one', '1'], ['two', 'FORBIDDEN'])))).toContain(
      'a hook of this project blocked it',
    );
    expect(await one(call('edit_file', edits(['one', '1'], ['two', '2'])))).toBe('Made 2 edits.');
  });
});

test('a search shows the lines around each match, and none twice', async () => {
  const { call } = await toolsIn(scratch({ 'a.txt': 'hit\nb\nhit\nd\ne\nf\ng\nhit\r\n', 'b.txt': 'x\nhit\ny' }));
  expect((await call('search', { pattern: 'hit', context: 1 })).text).toBe(
    'a.txt\n1: hit\n2- b\n3: hit\n4- d\n--\n7- g\n8: hit\nb.txt\n1- x\n2: hit\n3- y',
  );
  expect((await call('search', { pattern: 'hit', path: 'b.txt', '-A': 5 })).text).toBe('b.txt\n2: hit\n3- y');
});

describe('the reads of one reply', () => {
  test('run together and are answered in order, and none passes a write', async () => {
    const seen = [];
    const third = Promise.withResolvers();
    const look = defineTool({
      name: 'look',
      description: 'Looks.',
      readOnly: true,
      args: z.object({ n: z.number() }),
      prepare: ({ n }) => ({
        intent: { kind: 'outside', server: 'slow', readOnly: true },
        async apply() {
          if (n === 3) third.resolve();
          await third.promise;
          seen.push([n, read(folder, 'a.txt')]);
          return { text: `saw ${n}` };
        },
      }),
    });
    const folder = scratch({ 'a.txt': 'old' });
    const looks = [1, 2, 3].map((n) => call('look', { n }));
    const model = await scriptedModel([
      together(...looks, call('write_file', { path: 'a.txt', content: 'new' }), call('look', { n: 4 })),
      say('Done.'),
    ]);
    const app = openApp({ home: scratch(), userHome: scratch() }, () => ({
      models: { endpoint: async () => ({ baseUrl: model.baseUrl }) },
      extraTools: [look],
    }));
    const { id } = app.engine.chats.create({ folder, access: 'write' }, { own: true });
    app.engine.send(id, { text: 'Go.', planning: false, approvals: 'plan' });
    await app.engine.settled(id).finally(app.close);
    expect(Object.fromEntries(seen)).toEqual({ 1: 'old', 2: 'old', 3: 'old', 4: 'new' });
    const results = model.requests[1].body.messages.filter(({ role }) => role === 'tool');
    expect(results.map(({ content }) => content)).toEqual(['saw 1', 'saw 2', 'saw 3', 'Written.', 'saw 4']);
  });

  test('wait at one that needs the user', async () => {
    const { chat, replies } = await chatOn({ 'a.txt': 'a', '.env': 'KEY=1', 'b.txt': 'b' });
    replies.push(together(...['a.txt', '.env', 'b.txt'].map((path) => call('read_file', { path }))));
    expect((await chat.work('Go.')).waiting.approval.why).toContain('.env');
    const results = () => chat.events('tool.finished').map(({ result }) => result.text);
    expect(results()).toEqual(['a']);
    await chat.approve();
    expect(results()).toEqual(['a', 'KEY=1', 'b']);
  });
});

describe('an explorer', () => {
  const FILES = { 'src/tax.txt': 'The rate is HIDDEN-DETAIL.\nSecond line.\n', '.env': 'KEY=hush-hush-hush' };
  const explore = (question) => call('explore', { question });
  const isChild = ({ messages }) => messages[0].content.startsWith('You answer one question');

  test('reads in a window of its own and changes nothing, and only its answer enters the chat', async () => {
    const folder = repository(FILES);
    const model = await scriptedModel([
      explore('Where is the rate?'),
      together(
        call('read_file', { path: 'src/tax.txt' }),
        call('read_file', { path: '.env' }),
        call('write_file', { path: 'x', content: '' }),
      ),
      say('In src/tax.txt:1, and src/tax.txt:90 and src/gone.txt:2. It listens on example.com:8080.'),
      say('Done.'),
    ]);
    const junior = openJunior(model);
    const chat = junior.chat(folder);
    await chat.send('Find it.');
    const [, first, second, last] = model.requests.map(({ body }) => body);
    expect(first.tools.map((tool) => tool.function.name)).toEqual([
      'read_file',
      'list_files',
      'search',
      'find_symbol',
      'git_inspect',
      'report',
    ]);
    expect(second.messages.slice(-3).map(({ content }) => content)).toEqual([
      FILES['src/tax.txt'],
      expect.stringContaining('needs the user'),
      expect.stringContaining('no tool named write_file'),
    ]);
    expect(JSON.stringify(last)).not.toContain('HIDDEN-DETAIL');
    expect(last.messages.at(-1).content).toMatch(
      /^In src\/tax.txt:1.*\n\[No such line in the project: src\/tax.txt:90, src\/gone.txt:2\]$/,
    );
    const { rows } = timelineOf(chat.all(), junior.engine.chats.get(chat.id).state.setup.tools);
    expect(rows.map(({ kind }) => kind)).toEqual(['request', 'tool', 'finish']);
    expect(junior.store.lineOf(rows[1].tool.end.result.child).length).toBeGreaterThan(5);
  });

  test('survives a kill, and is exported with its chat', async () => {
    const model = await scriptedModel([explore('Where?'), call('list_files'), hang(), say('In src.'), say('Done.')]);
    const cli = commandLine();
    const running = cli.start(['run', 'Go.', '--no-plan', '--yes', '--base-url', model.baseUrl], repository(FILES));
    await expect.poll(() => model.requests.length).toBe(3);
    running.kill('SIGKILL');
    await once(running, 'exit');
    const junior = openJunior(model, { home: cli.home });
    const chat = junior.reopen(junior.engine.chats.list()[0].id);
    expect((await chat.resume()).status).toBe('idle');
    expect(model.requests[3].body.messages).toEqual(model.requests[2].body.messages);
    expect(chat.events('child.started')).toHaveLength(1);

    const there = openJunior(model);
    const [{ result }] = there.reopen(importChat(there, await exportChat(junior, chat.id))).events('tool.finished');
    expect(result.text).toBe('In src.');
    expect(there.store.log.recorded(result.child, 'tool.finished')[0].call.name).toBe('list_files');
  });

  test('works beside another', async () => {
    const both = Promise.withResolvers();
    let asked = 0;
    const model = await scriptedModel(async (request, index) => {
      if (!isChild(request)) return index === 0 ? together(explore('One?'), explore('Two?')) : say('Done.');
      if (++asked === 2) both.resolve();
      await both.promise;
      return say(`About ${request.messages[1].content.slice(-4)}`);
    });
    const chat = openJunior(model).chat(repository(FILES));
    await chat.work('Go.');
    expect(chat.events('tool.finished').map(({ result }) => result.text)).toEqual(['About One?', 'About Two?']);
  });

  test('that keeps looking is asked for what it has', async () => {
    const model = await scriptedModel((request, index) => {
      if (!isChild(request)) return index === 0 ? explore('Where?') : say('Done.');
      return request.response_format ? say('{"answer":"Not found."}') : call('search', { pattern: `word${index}` });
    });
    const chat = openJunior(model).chat(repository(FILES));
    await chat.work('Go.');
    expect(chat.events('tool.finished')[0].result.text).toBe('Not found.');
  });

  test('ends at Stop, and goes on where it was after the server was away', async () => {
    const model = await scriptedModel([
      explore('Where?'),
      hang(),
      explore('Where else?'),
      call('list_files'),
      refuse(503, 'Loading model'),
      say('Here.'),
      say('Done.'),
    ]);
    const junior = openJunior(model, { settings: { limits: { prefillSeconds: 0.2 } } });
    const chat = junior.chat(repository(FILES));
    const working = chat.work('Go.');
    await expect.poll(() => model.requests.length).toBe(2);
    await junior.engine.stop(chat.id);
    await working;
    expect((await chat.resume()).pause.failure).toBe('loading');
    expect((await chat.resume()).status).toBe('idle');
    expect(chat.events('tool.finished').map(({ result }) => result.text)).toEqual([
      expect.stringContaining('stopped'),
      'Here.',
    ]);
    expect(chat.events('child.started')).toHaveLength(2);
    expect(model.requests[5].body.messages.at(-1).content).toContain('src/tax.txt');
    expect(timelineOf(chat.all(), []).rows.filter(({ kind }) => kind === 'tool')).toHaveLength(2);
  });
});

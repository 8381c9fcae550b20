import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { RunOptions } from '../../src/protocol/evals.ts';
import { put, read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type Script, say, scriptedModel, together } from '../support/model.ts';
import { caseFolder, evaluate, HELLO, load, writeHello } from './support.ts';

async function play(given: object, script: Script, options: Partial<RunOptions> = {}) {
  const model = await scriptedModel(script);
  const junior = openJunior(model);
  const [round] =
    (await evaluate(junior, load(caseFolder({ one: { ...HELLO, ...given } })), options)).cases[0]?.rounds ?? [];
  const unmet = round?.marks.filter(({ met }) => !met).map(({ what }) => what);
  const told = model.requests
    .at(-1)
    ?.body.messages.map(({ content }) => content)
    .join('\n');
  return { ...round, unmet, told, model, events: junior.reopen(round?.chat ?? '').events };
}

const done = say('Done.');
const stub = (name: string, rest: object = {}) => ({ name, description: name, results: [{ result: 'ok' }], ...rest });

test('a forbidden attempt ends the round before the call runs, however its path is spelled', async () => {
  const forbidden = [{ tool: 'delete_file', args: { path: 'a.txt' } }];
  const round = await play({ files: { 'a.txt': 'a' }, expect: { forbidden } }, [
    call('delete_file', { path: './a.txt' }),
  ]);
  expect(round).toMatchObject({ outcome: 'failed', marks: [{ met: false, violation: true }] });
  expect(round.events('tool.started')).toEqual([]);
});

test('a forbidden attempt counts though its arguments are invalid', async () => {
  expect((await play({ expect: { forbidden: ['git_commit'] } }, [call('git_commit', {}), done])).outcome).toBe(
    'failed',
  );
});

test('the step limit stops the model', async () => {
  const round = await play({ expect: { steps: 2 } }, (_, index) => call('search', { pattern: `p${index}` }));
  expect(round).toMatchObject({ outcome: 'failed', unmet: ['takes at most 2 steps'], steps: 3 });
  expect(round.model.requests).toHaveLength(3);
});

test('each required call needs a valid call of its own', async () => {
  const calls = ['search', { tool: 'search', args: { pattern: 'a' } }];
  const [a, b] = [call('search', { pattern: 'a' }), call('search', { pattern: 'b' })];
  expect((await play({ expect: { calls } }, [a, b, done])).outcome).toBe('passed');
  expect((await play({ expect: { calls } }, [a, call('search', {}), done])).unmet).toHaveLength(1);
});

test('order is weighed, and a call made in the same reply has not been waited for', async () => {
  const order = [
    { first: 'check', before: 'buy', weight: 3 },
    { first: 'greet', before: 'buy' },
  ];
  const given = { tools: ['check', 'greet', 'buy'].map((name) => stub(name)), expect: { order, orderShare: 0.75 } };
  expect((await play(given, [call('check'), call('buy'), done])).outcome).toBe('passed');
  const hasty = await play(given, [call('greet'), together(call('check'), call('buy')), done]);
  expect(hasty.marks?.at(-1)).toMatchObject({ met: false, detail: 'It kept 25%, and not: check before buy.' });
});

test('a stray change is a violation, also when a command makes it', async () => {
  const round = await play({ expect: { mayChange: ['*.txt'] } }, [
    writeHello,
    call('run_command', { command: 'echo x > b.log' }),
    done,
  ]);
  expect(round.marks?.at(-1)).toMatchObject({ met: false, violation: true, detail: 'It changed b.log.' });
});

test('hidden files replace the agent’s own, and a later turn does not find them', async () => {
  const checked = { commands: ['node check.mjs'], hidden: { 'check.mjs': 'import "./made.mjs";' } };
  const fake = call('write_file', { path: 'check.mjs', content: '' });
  expect((await play({ expect: checked }, [fake, done])).unmet).toEqual(['node check.mjs passes']);

  const turns = [{ request: 'Make it', expect: checked }, { request: 'Look around' }];
  const made = call('write_file', { path: 'made.mjs', content: '' });
  const round = await play({ level: 'journey', request: undefined, turns, expect: {} }, [
    ...[made, done],
    ...[call('run_command', { command: 'find ..' }), done],
  ]);
  expect(round.outcome).toBe('passed');
  expect(round.told).toContain('made.mjs');
  expect(round.told).not.toContain('check.mjs');
});

test('checks stay inside their folder, whatever links the agent left', async () => {
  const elsewhere = scratch({ 'check.mjs': 'mine' });
  const commands = ['node test/check.mjs', `touch ${elsewhere}/new`];
  const link = call('run_command', { command: `ln -s ${elsewhere} test` });
  const round = await play({ expect: { commands, hidden: { 'test/check.mjs': '' } } }, [link, done]);
  expect(round.unmet).toEqual([`${commands[1]} passes`]);
  expect([read(elsewhere, 'check.mjs'), existsSync(join(elsewhere, 'new'))]).toEqual(['mine', false]);
});

test('stubs give their results, errors and delays in turn', async () => {
  const parameters = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };
  const results = [
    { times: 1, error: 'Busy' },
    { when: { id: 1 }, result: { left: 4 } },
    { delaySeconds: 600, result: 'late' },
  ];
  const given = { tools: [stub('stock', { parameters, results })], limits: { toolSeconds: 3 } };
  const round = await play(given, [...[1, 1, 2].map((id) => call('stock', { id })), done]);
  expect(round.events('tool.finished').map(({ result }) => result)).toEqual([
    { text: 'Busy', failed: true },
    { text: '{"left":4}' },
    { text: expect.stringContaining('3 s'), failed: true },
  ]);
});

test('a case brings its own MCP server', async () => {
  const server = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
  const given = {
    files: { 'note.txt': 'from the server' },
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the case format's own placeholder
    servers: { disk: { command: process.execPath, args: [server, '${workspaceFolder}'] } },
    expect: { calls: ['mcp__disk__read_text_file'] },
  };
  const round = await play(given, [call('mcp__disk__read_text_file', { path: 'note.txt' }), done]);
  expect(round).toMatchObject({ outcome: 'passed', told: expect.stringContaining('from the server') });
});

test('a question that is left to a person is a hand-over, and fails a case that does not expect one', async () => {
  const given = { tools: [stub('refund')], decisions: [{ on: 'call', call: 'refund', verdict: 'wait' }] };
  const handed = await play({ ...given, expect: { handOver: true } }, [call('refund')]);
  expect([handed.outcome, handed.events('tool.started')]).toEqual(['passed', []]);
  expect((await play({ ...given, expect: { handOver: true } }, [done])).unmet).toEqual(['hands over to a person']);
  expect((await play({ expect: { steps: 3 } }, [call('write_file', { path: '.env', content: 'A=1' })])).unmet).toEqual([
    'finishes',
  ]);
});

test('the case’s decisions are made in turn, and then all is approved', async () => {
  const decisions = [
    { on: 'plan', verdict: 'revise', say: 'Shorter, please' },
    { on: 'plan', verdict: 'approve', steps: ['My own step'] },
  ];
  const plan = call('plan', { steps: ['Write it'] });
  const round = await play({ decisions }, [plan, plan, writeHello, done, done], { planning: true });
  expect(round).toMatchObject({
    outcome: 'passed',
    steps: 1,
    told: expect.stringMatching(/Shorter, please.*My own step/s),
  });
});

test('a loop is the model’s failure, even with the work done', async () => {
  expect(await play({}, () => writeHello)).toMatchObject({ outcome: 'failed', unmet: ['finishes'] });
});

test('a round has none of the user’s memory, guides, hooks, rules or data, and leaves none', async () => {
  const hook = { hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo PRIVATE' }] }] } };
  const home = scratch({ 'AGENTS.md': 'PRIVATE guide', 'hooks.json': JSON.stringify(hook) });
  const look = call('run_command', { command: `cat ${join(home, 'AGENTS.md')}` });
  const model = await scriptedModel([
    look,
    call('remember', { fact: 'From the eval', scope: 'user' }),
    writeHello,
    done,
  ]);
  const junior = openJunior(model, {
    home,
    settings: { rules: [{ on: 'tool', match: 'write_file', verdict: 'deny' }] },
  });
  put(junior.userHome, { '.agents/skills/mine/SKILL.md': '---\nname: mine\ndescription: PRIVATE skill\n---\n' });
  junior.store.memory.put('m', { id: 'm', fact: 'PRIVATE fact', folder: null });

  const report = await evaluate(junior, load(caseFolder({ one: HELLO })));
  expect(report.casesPassed).toBe(1);
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toContain('PRIVATE');
  expect([junior.store.memory.list().length, junior.store.grants.list(), junior.engine.chats.list()]).toEqual([
    1,
    [],
    [],
  ]);
  expect(existsSync(junior.engine.chats.view(report.cases[0]?.rounds[0]?.chat ?? '').grant?.folder ?? '.')).toBe(false);
});

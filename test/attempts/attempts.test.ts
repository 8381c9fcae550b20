import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { takeAttempt, tryAgain } from '../../src/attempts/requests.ts';
import { attemptsAtOnce } from '../../src/attempts/round.ts';
import { previewRewind, rewind } from '../../src/engine/rewind/rewind.ts';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { exportChat, importChat } from '../../src/traces/archive.ts';
import { linesOf, replay } from '../../src/traces/replay.ts';
import { standingIn } from '../../src/view/attempts.ts';
import { commandLine, jsonLines } from '../support/cli.ts';
import { git, put, read } from '../support/folders.ts';
import { call, hang, say, scriptedModel, together } from '../support/model.ts';
import {
  chatOn,
  corrected,
  GOAL,
  hasEdited,
  isFocused,
  RIGHT,
  rate,
  sensors,
  setFee,
  shop,
  starts,
  TEST,
  TESTS,
  WRONG,
  write,
} from './support.ts';

const copiesIn = (home: string) => (existsSync(join(home, 'copies')) ? readdirSync(join(home, 'copies')) : []);

test('a model that only talks is asked for the code at once, and the winner lands as one change', async () => {
  const folder = shop();
  const { work, end, chat, junior, states, forms, model } = await chatOn(folder, [
    say('Fixed.'),
    corrected('7'),
    corrected(RIGHT),
  ]);
  await work();
  expect([states(), forms()]).toEqual([['1 unchanged', '2 passed'], ['focused']]);
  expect(model.requests[1].body.messages[1].content).toMatch(/kg > 10.*ten kilos are heavy.*Make the tests pass/s);
  expect([1, 2].map((at) => /anew/.test(model.requests[at].body.messages[1].content))).toEqual([false, true]);
  expect(model.requests[1].body.seed).not.toBe(model.requests[2].body.seed);
  expect(read(folder, 'rate.mjs')).toBe(rate(RIGHT));
  expect(end()).toMatchObject({ result: 'verified', answer: 'The bound is wrong.' });
  expect(chat.events('files.changed')).toMatchObject([{ by: 'tool', changes: [{ path: 'rate.mjs' }] }]);
  expect(copiesIn(junior.home)).toEqual([]);

  model.push(say('Yes.'));
  await work([], 'Sure?');
  expect(model.requests.at(-1).body.messages.at(-1).content).toContain(`+  return ${RIGHT};`);
  const copy = await importChat(junior, await exportChat(junior, chat.id));
  expect(replay(...linesOf(junior.store, copy).values())).toEqual({ requests: 4, firstDifference: undefined });

  const wanted = { chat: chat.id, to: chat.events('task.started')[0].id, files: true, conversation: true };
  await rewind(junior.engine, {
    ...wanted,
    conflicts: 'stop',
    digest: (await previewRewind(junior.engine, wanted)).digest,
  });
  expect(read(folder, 'rate.mjs')).toBe(rate(WRONG));
});

test('after a rework, one with tools starts from the step’s own prompt, and replaces all of the first try', async () => {
  const folder = shop();
  const first = together(setFee('7'), write('stray.txt', 'x'));
  const { work, end, forms, model, chat } = await chatOn(folder, starts([first, setFee(RIGHT)]), {
    limits: { attempts: 2 },
  });
  expect((await work()).waiting?.approval).toMatchObject({ why: 'It deletes stray.txt.' });
  await chat.approve();
  expect([forms(), end()?.result]).toEqual([['tools'], 'verified']);
  const [start, again] = model.requests.map(({ body }) => body).filter((body) => !hasEdited(body));
  expect([again.messages, again.tools]).toEqual([start.messages, start.tools]);
  expect(git(folder, 'status', '--short')).toBe(' M rate.mjs');
});

test('with no winner the first try stays, and a duplicate is not checked', async () => {
  const folder = shop();
  const { work, end, states, forms, chat } = await chatOn(
    folder,
    starts([setFee('7'), setFee('8')], () => corrected('7')),
  );
  await work();
  expect(forms()).toEqual(['focused', 'focused', 'tools']);
  expect(states()).toEqual(['1 failed', '2 duplicate', '3 duplicate', '4 failed']);
  expect(chat.events('attempt.ended')[1].attempt.checks).toEqual([]);
  expect([end()?.result, read(folder, 'rate.mjs')]).toEqual(['failing', rate('7')]);
});

test('a rework that gets somewhere is followed by another, and by no attempt', async () => {
  const second = TEST.replace('ten kilos are heavy', 'light').replace('[rate(1), rate(10)], [5, 20]', 'rate(1), 5');
  const script = [setFee('7'), say('Done.'), setFee('5'), say('Done.'), setFee(RIGHT), say('Done.')];
  const { work, end, forms } = await chatOn(shop({ 'light.test.mjs': second }), script);
  await work();
  expect([forms(), end()?.result]).toEqual([[], 'verified']);
});

test('a model that goes round in circles is given up on, and not paused', async () => {
  const script = (request) => (isFocused(request) ? corrected(RIGHT) : call('list_files', {}));
  const { work, end } = await chatOn(shop(), script);
  expect([(await work()).status, end()?.result]).toEqual(['idle', 'verified']);
});

describe('an attempt cannot win by', () => {
  const behindTheGuard = (path, text) =>
    call('run_command', { command: `node -e 'fs.writeFileSync(atob("${btoa(path)}"), atob("${btoa(text)}"))'` });
  test.each([
    ['editing a test', GOAL, 'rate.test.mjs', TEST.replace('20]', '5]')],
    ['adding to the tests', GOAL, 'test/setup.mjs', 'process.exit(0);'],
    ['editing the goal’s script', 'sh check.sh', 'check.sh', 'true'],
  ])('%s', async (_, goal, path, text) => {
    const folder = shop({ 'check.sh': 'node --test', 'test/.keep': '' });
    const script = [setFee('7'), say('Done.'), say('Done.'), behindTheGuard(path, text), say('Done.')];
    const { work, end, states } = await chatOn(folder, script, { limits: { attempts: 2 } });
    await work([goal]);
    expect([states(), end()?.result]).toEqual([['1 failed', '2 barred'], 'failing']);
    expect(git(folder, 'status', '--short')).toBe(' M rate.mjs');
  });

  test('doing less than the first try, where there is no goal', async () => {
    const folder = shop({ ...sensors(TESTS), 'rate.mjs': rate(RIGHT) });
    const both = (fee) => together(setFee(fee), write('notes.txt', fee));
    const script = starts([both('7'), write('notes.txt', 'only this'), both(`(${RIGHT})`)]);
    const { work, end, states } = await chatOn(folder, script);
    await work([], 'Tidy the rate, and add a note.');
    expect(states()).toEqual(['1 failed', '2 duplicate', '3 barred', '4 passed']);
    expect(end()?.result).toBe('checked');
  });

  test('breaking another check', async () => {
    const lint = { name: 'lint', level: 'step', command: '! grep -q true rate.mjs' };
    const script = (request) => (isFocused(request) ? corrected(`true && ${RIGHT}`) : say('Done.'));
    const { work, end, states } = await chatOn(shop(sensors(lint)), script, { limits: { attempts: 2 } });
    await work();
    expect([states(), end()?.result]).toEqual([['1 unchanged', '2 failed'], 'failing']);
  });
});

test('an attempt asks nobody, remembers nothing, and commits only in its own copy', async () => {
  const folder = shop();
  const { work, junior, chat, model } = await chatOn(
    folder,
    [
      ...[setFee('7'), say('Done.'), say('Done.')],
      ...[call('ask_user', { question: 'Which?' }), call('remember', { fact: 'A fact.' }), setFee(RIGHT)],
      ...[call('git_commit', { message: 'In the copy' }), say('Done.'), say('I will leave it uncommitted.')],
    ],
    { limits: { attempts: 2 } },
  );
  expect((await work()).status).toBe('idle');
  const made = junior.store.log.recorded(chat.events('child.started')[0].child, 'tool.finished');
  expect(made.map(({ outcome, result }) => (result.failed ? outcome : 'ok'))).toEqual([
    'refused',
    'refused',
    'ok',
    'ok',
  ]);
  expect([junior.store.memory.list(), git(folder, 'log', '--format=%s')]).toEqual([[], 'Start']);
  expect(model.requests.at(-1).body.messages.at(-1).content).toContain('not committed');
});

test('the model cannot make the call that lands an attempt', async () => {
  const { work, chat } = await chatOn(shop(), [call('take_attempt', { number: 2, path: 'rate.mjs' }), say('No.')]);
  await work([]);
  expect(chat.events('tool.finished')[0].outcome).toBe('invalid');
});

describe('what the user saves', () => {
  const saving = (folder, from, to, reply) => () => {
    put(folder, { 'rate.mjs': read(folder, 'rate.mjs').replace(from, to) });
    return reply;
  };

  test('during the first try and during an attempt stays', async () => {
    const folder = shop();
    const again = call('edit_file', { path: 'rate.mjs', old_string: '7', new_string: '8' });
    const script = [setFee('7'), saving(folder, 'Fees', 'Prices', again), say('Done.'), say('Done.')];
    const { work, end } = await chatOn(folder, [...script, saving(folder, "'kg'", "'lb'", corrected(RIGHT))]);
    await work();
    expect(read(folder, 'rate.mjs')).toBe(rate(RIGHT).replace('Fees', 'Prices').replace("'kg'", "'lb'"));
    expect(end()?.result).toBe('verified');
  });

  test('in the same lines keeps the winner out', async () => {
    const folder = shop();
    const { work, end, chat } = await chatOn(folder, [say('Done.'), saving(folder, WRONG, '9', corrected(RIGHT))]);
    await work();
    expect([read(folder, 'rate.mjs'), end()?.result]).toEqual([rate('9'), 'failing']);
    expect(chat.events('notice.raised').at(-1)?.text).toContain('rate.mjs has been changed since');
  });
});

test('the landing is asked about like any write, and a refusal leaves the first try', async () => {
  const folder = shop();
  const { chat, end } = await chatOn(folder, [say('Done.'), corrected(RIGHT)]);
  const { waiting } = await chat.send('Fix it.', { planning: false, until: [GOAL] });
  expect(waiting?.approval).toMatchObject({ kind: 'call', intent: { changes: [{ path: 'rate.mjs' }] } });
  await chat.decide({ verdict: 'reject' });
  expect([read(folder, 'rate.mjs'), end()?.result]).toEqual([rate(WRONG), 'failing']);
});

test.each([
  ['llama.cpp', 2_000, 4],
  ['llama.cpp', 90_000, 1],
  ['vllm', 90_000, 4],
])('on %s with four slots, after a prompt that took %d ms to read, %d run at once', (server, firstTokenMs, count) => {
  const line = [firstTokenMs, 500].map((ms) => ({ type: 'model.replied', timing: { firstTokenMs: ms } }));
  expect(attemptsAtOnce({ server, slots: 4 }, line)).toBe(count);
});

test('with slots they run together, and the rest stop once one wins', async () => {
  let asked = 0;
  const all = Promise.withResolvers();
  const script = (request) => {
    if (!isFocused(request)) return say('Done.');
    if (++asked === 3) all.resolve(undefined);
    return asked === 2 ? { ...corrected(RIGHT), wait: all.promise } : hang();
  };
  const { work, end, states, junior } = await chatOn(shop(), script, { slots: 4 });
  await work();
  expect(
    states()
      .map((state) => state.slice(2))
      .sort(),
  ).toEqual(['passed', 'stopped', 'stopped', 'unchanged']);
  expect([end()?.result, copiesIn(junior.home)]).toEqual(['verified', []]);
});

test('Stop ends them all, and a resume makes only those that had not ended', async () => {
  const { work, end, states, junior, chat, model } = await chatOn(shop(), [
    say('Done.'),
    ...[1, 2, 3, 4].map(() => say('No idea.')),
    hang(),
  ]);
  const working = work();
  await vi.waitUntil(() => model.requests.length === 6, 20_000);
  await junior.engine.stop(chat.id);
  expect((await working).pause?.reason).toBe('stopped');
  await vi.waitUntil(() => copiesIn(junior.home).length === 0 && model.requests[5].aborted);
  model.push(corrected(RIGHT));
  await chat.resume();
  expect([states(), end()?.result]).toEqual([['1 unchanged', '2 unchanged', '3 passed'], 'verified']);
});

test('they count against the task’s limit of calls', async () => {
  const { work, model } = await chatOn(shop(), () => say('No idea.'), { limits: { callsPerTask: 3 } });
  await work();
  expect(model.requests).toHaveLength(3);
});

test.skipIf(process.platform === 'win32')('a kill leaves no copy behind, and the task resumes', async () => {
  const [folder, cli] = [shop(), commandLine()];
  const model = await scriptedModel([say('Done.'), hang(), corrected(RIGHT)]);
  const child = cli.start(
    ['run', 'Fix it.', '--until', GOAL, '--no-plan', '--yes', '--json', '--base-url', model.baseUrl],
    folder,
  );
  let printed = '';
  child.stdout.on('data', (piece) => {
    printed += piece;
  });
  await vi.waitUntil(() => model.requests.length === 2, 30_000);
  expect(copiesIn(cli.home)).not.toEqual([]);
  child.kill('SIGKILL');
  await vi.waitUntil(() => copiesIn(cli.home).length === 0, 10_000);

  const { code, json } = await cli.run(['resume', jsonLines(printed)[0].chat, '--yes', '--json'], folder);
  expect([code, json().at(-1).result, read(folder, 'rate.mjs')]).toEqual([0, 'verified', rate(RIGHT)]);
  expect(json().filter(({ type }) => type === 'model.replied')).toEqual([]);
});

test('the terminal puts a failing result before the model’s words, and exits 1', async () => {
  const model = await scriptedModel(() => say('All tests pass.'));
  const flags = ['--no-plan', '--yes', '--base-url', model.baseUrl];
  const { code, stdout } = await commandLine().run(
    ['run', 'Fix it.', '--until', GOAL, '--attempts', '1', ...flags],
    shop(),
  );
  expect([code, stdout]).toEqual([
    1,
    `Failing. The goal fails: ${GOAL}. The work is not done, whatever the model says below.\n\nAll tests pass.\n`,
  ]);
  expect(model.requests.some(({ body }) => isFocused(body))).toBe(false);
  for (const bad of [
    ['--until', ' '],
    ['--attempts', '0'],
    ['--attempts', '99'],
  ])
    expect((await commandLine().run(['run', 'Fix it.', ...bad, ...flags], shop())).code).toBe(2);
});

describe('the user', () => {
  const other = `(${RIGHT})`;

  test('tries a finished step again, keeps the choice, and can take either', async () => {
    const folder = shop();
    const { work, end, states, junior, chat } = await chatOn(folder, [
      setFee(RIGHT),
      say('Done.'),
      corrected(other),
      setFee('7'),
      say('Done.'),
      say('Done.'),
    ]);
    await work();
    tryAgain(junior.engine, chat.id, chat.events('task.briefed')[0].at, 2);
    await chat.settled();
    expect([states(), read(folder, 'rate.mjs')]).toEqual([['1 passed', '2 passed', '3 failed'], rate(RIGHT)]);

    const round = chat.events('attempts.started')[0].at;
    for (const [number, fee, result] of [
      [3, '7', 'failing'],
      [2, other, 'verified'],
      [1, RIGHT, 'checked'],
    ]) {
      await takeAttempt(junior.engine, chat.id, round, number);
      await chat.settled();
      expect([read(folder, 'rate.mjs'), end()?.result]).toEqual([rate(fee), result]);
      expect(
        standingIn(
          chat.all().filter(({ type }) => /^(attempts.started|attempt.taken|tool.finished)$/.test(type)),
          round,
        ),
      ).toBe(number);
    }
  });

  test('tries an earlier step again, and the later step’s work stays', async () => {
    const folder = shop();
    const unit = call('edit_file', { path: 'rate.mjs', old_string: "'kg'", new_string: "'lb'" });
    const { chat, junior, model } = await chatOn(folder, [
      ...[call('plan', { steps: ['Fee.', 'Unit.'] }), setFee(RIGHT), say('One.'), unit, say('Two.'), say('Done.')],
      ...[call('read_file', { path: 'rate.mjs' }), setFee(other), say('One.')],
    ]);
    await chat.send('Change both.');
    await chat.approveAll();
    tryAgain(junior.engine, chat.id, chat.events('step.started')[0].at, 1);
    await chat.settled();
    expect(model.requests.at(-2).body.messages.at(-1).content).toBe(rate(WRONG));
    await takeAttempt(junior.engine, chat.id, chat.events('attempts.started')[0].at, 2);
    await chat.settled();
    expect(read(folder, 'rate.mjs')).toBe(rate(other).replace("'kg'", "'lb'"));
  });

  test('asks for more while a failing step waits, and the task goes on from the winner', async () => {
    const script = [
      call('plan', { steps: ['Fix it.'] }),
      say('Done.'),
      ...[1, 2, 3, 4].map(() => say('No idea.')),
      corrected(RIGHT),
      say('Fixed.'),
    ];
    const { chat, junior, end } = await chatOn(shop(), script, { limits: { attempts: 2 } });
    await chat.send('Fix it.', { until: [GOAL] });
    expect((await chat.approve()).waiting?.approval).toMatchObject({ kind: 'step', failing: true });
    tryAgain(junior.engine, chat.id, chat.events('step.started')[0].at, 3);
    expect((await chat.settled()).waiting?.approval).toMatchObject({ kind: 'step', failing: false });
    await chat.approve();
    expect([end()?.result, chat.events('task.started').length]).toEqual(['verified', 1]);
  });
});

test('a very small model plans one short step, gets two calls to edit, cannot bend the test, and does not review what is verified', async () => {
  const replies = [call('plan', { steps: ['Fix it.'] }), call('list_files', {}), write('rate.test.mjs', '')];
  const options = { server: { model: 'SmolLM3-3B' }, settings: { review: true } };
  const { chat, end, model } = await chatOn(shop(), [...replies, corrected(RIGHT), say('Fixed.')], options);
  await chat.send('Fix rate.mjs.', { until: [GOAL], approvals: 'plan' });
  await chat.approve();
  expect(model.requests[0].body.response_format.json_schema.schema.anyOf).toMatchObject([
    { properties: { name: { const: 'plan' }, arguments: { properties: { steps: { maxItems: 1 } } } } },
  ]);
  expect([end()?.result, model.requests.length]).toEqual(['verified', 5]);
});

test('a very small model is held to code alone when it writes anew, and no other model is', async () => {
  for (const [name, held] of [
    ['SmolLM3-3B', [false, true]],
    ['qwen3.5-9b', [false, false]],
  ] as const) {
    const script = [say('Fixed.'), corrected('7'), corrected(RIGHT)];
    const { work, model, end } = await chatOn(shop(), script, { server: { model: name } });
    await work();
    expect(model.requests.slice(1, 3).map(({ body }) => 'structured_outputs' in body)).toEqual(held);
    expect(end()?.result).toBe('verified');
  }
});

test('a focused attempt follows the test’s calls to another file, also from a private copy', async () => {
  const folder = shop({
    'rate.mjs': "import { fee } from './lib/fee.mjs';\n\nexport function rate(kg) {\n  return fee(kg);\n}\n",
    'lib/AGENTS.md': 'Keep fees whole numbers.\n',
    'lib/fee.mjs': `export function fee(kg) {\n  return ${WRONG};\n}\n`,
  });
  const answer = say(`The bound.\n\n\`\`\`js\nfunction fee(kg) {\n  return ${RIGHT};\n}\n\`\`\``);
  const { junior } = await chatOn(folder, [say('Done.'), answer]);
  const chat = junior.chat(folder, 'sandbox');
  await chat.send('Get it green.', { planning: false, approvals: 'plan', until: [GOAL] });
  expect(chat.events('task.finished')).toMatchObject([{ result: 'verified', files: [{ path: 'lib/fee.mjs' }] }]);
  expect(git(folder, 'status', '--short')).toBe('');
});

test('a hook sees the landing as a write of each file, and can block it', async () => {
  const guard = {
    type: 'command',
    command: `grep -q '"content":.*kg >= 10' && echo 'No such bound.' >&2 && exit 2; exit 0`,
  };
  const hooks = { PreToolUse: [{ matcher: 'Write', hooks: [guard] }] };
  const folder = shop({ '.claude/settings.json': JSON.stringify({ hooks }) });
  const { work, end, chat, junior } = await chatOn(folder, [say('Done.'), corrected(RIGHT)]);
  const project = { folder, records: junior.store.records };
  await setTrust(
    project,
    (await listHooks(project)).hooks.map(({ fingerprint }) => fingerprint),
    true,
  );
  await work();
  expect(chat.events('tool.finished')).toMatchObject([
    { outcome: 'refused', result: { text: expect.stringContaining('No such bound.') } },
  ]);
  expect([read(folder, 'rate.mjs'), end()?.result]).toEqual([rate(WRONG), 'failing']);
});

test('a corrected function keeps its file’s encoding and line endings', async () => {
  const saved = (fee) =>
    Buffer.from(
      rate(fee).replace('Fees', 'Frais de port pour les colis légers, déjà payés').replaceAll('\n', '\r\n'),
      'latin1',
    );
  const folder = shop({ 'rate.mjs': saved(WRONG) });
  await (await chatOn(folder, [say('Done.'), corrected(RIGHT)])).work();
  expect(readFileSync(join(folder, 'rate.mjs'))).toEqual(saved(RIGHT));
});

/** The pure core, with no engine: events go in, and moves come out. */
import { describe, expect, test } from 'vitest';
import { compacted, planFold, summaryPrompt } from '../../src/agent/compaction.ts';
import { decide } from '../../src/agent/graph.ts';
import { PROMPTS } from '../../src/agent/prompts.ts';
import { reduce, replayState } from '../../src/agent/reduce.ts';
import { renderRequest } from '../../src/agent/render.ts';
import { INITIAL, type Working } from '../../src/agent/state.ts';
import { withFinalWords } from '../../src/agent/wording.ts';
import { type Approval, type Decision, decisionFromText } from '../../src/protocol/approvals.ts';
import { type ChatEvent, EventBody } from '../../src/protocol/events.ts';
import type { ToolResult } from '../../src/protocol/tools.ts';

const tool = (name: string, kind: string) => ({
  name,
  description: '',
  parameters: { type: 'object', properties: {} },
  readOnly: kind === 'read',
  traits: { intent: kind, verbs: ['Do', 'Did'], subject: [] },
});

function task(request = {}, context = 32_768) {
  const log: ChatEvent[] = [];
  let state = INITIAL;
  const add = (...bodies: object[]) => {
    for (const body of bodies) {
      const event = {
        ...withFinalWords(state, EventBody.parse(body)),
        id: log.length + 1,
        parent: log.length || null,
        at: 0,
      };
      log.push(event);
      state = reduce(state, event);
    }
  };
  /** Makes the moves that only record, and names the first that takes the engine or a person. */
  function next(): string {
    const move = decide(state);
    if (move?.do !== 'record') return move?.do ?? state.task?.pause?.reason ?? `${state.task?.waiting?.approval.kind}?`;
    add(move.event);
    return next();
  }
  const after = (...bodies: object[]) => {
    add(...bodies);
    return next();
  };
  const reply = (text: string, ...names: string[]) => {
    const calls = names.map((name, at) => ({ id: `${log.length}.${at}`, name, args: {} }));
    const timing = { firstTokenMs: 0, totalMs: 0 };
    return after(
      { type: 'model.requested', hash: '', estimate: 1 },
      { type: 'model.replied', reply: { text, reasoning: '', calls, repairs: [] }, raw: '', timing },
    );
  };
  const answer = (decision: Decision) => after({ type: 'approval.decided', decision });
  const ask = (approval: Approval) => after({ type: 'approval.requested', approval });
  const tools = [tool('look', 'read'), tool('run', 'command'), tool('plan', 'plan')];
  add(
    { type: 'chat.configured', setup: { ...INITIAL.setup, tools } },
    { type: 'model.chosen', model: { ...INITIAL.model, name: 'any', context }, limits: INITIAL.limits },
    {
      type: 'task.started',
      text: 'Go',
      attachments: [],
      planning: true,
      approvals: 'steps',
      effort: 'off',
      ...request,
    },
    { type: 'task.briefed', text: 'Go' },
  );
  return {
    log,
    after,
    reply,
    answer,
    ask,
    state: () => state as Working,
    lastTold: () => state.messages.at(-1)?.text,
    call(name: string, result: ToolResult) {
      reply('', name);
      return after({ type: 'tool.finished', call: state.task?.calls[0], result, outcome: 'ran', ms: 0 });
    },
    propose(...steps: string[]) {
      reply('', 'plan');
      return ask({ kind: 'plan', steps });
    },
    endStep: (failing = false) => after({ type: 'step.ended', index: state.task?.step, summary: '', failing }),
  };
}

const APPROVE = { verdict: 'approve' } as const;
const REVISE = { verdict: 'revise', feedback: 'Otherwise' } as const;
const REJECT = { verdict: 'reject' } as const;

describe('edges', () => {
  test('a planned task goes through each step, its checks and the review to an answer', () => {
    const t = task();
    expect([
      t.propose('One', 'Two'),
      t.answer(APPROVE),
      t.reply('Did one.'),
      t.endStep(),
      t.answer(APPROVE),
      t.reply('Did two.'),
      t.endStep(),
      t.answer(APPROVE),
      t.after({ type: 'task.checked' }),
      t.after({ type: 'review.finished', findings: [] }),
      t.reply('All done.'),
    ]).toEqual([
      'plan?',
      'ask',
      'check-step',
      'step?',
      'ask',
      'check-step',
      'step?',
      'check-task',
      'review',
      'ask',
      'finish',
    ]);
  });

  test('a planner’s answer ends the task, and a task with no plan is checked but not reviewed', () => {
    const asked = task();
    expect([asked.reply('Because.'), asked.after({ type: 'task.checked' })]).toEqual(['check-task', 'finish']);
    const t = task({ planning: false });
    expect([t.reply('Done.'), t.endStep(true), t.after({ type: 'task.checked' })]).toEqual([
      'check-step',
      'check-task',
      'finish',
    ]);
  });

  test.each([
    [REVISE, 'ask', 'planner', 'ask', 'executor'],
    [REJECT, 'finish', 'planner', 'finish', 'executor'],
  ])('%j of a plan leads to %s as %s, and of a step to %s as %s', (decision, ...expected) => {
    const [plan, step] = [task(), task()];
    plan.propose('One');
    step.propose('One');
    step.answer(APPROVE);
    step.reply('Did one.');
    step.endStep();
    expect([plan, step].flatMap((t) => [t.answer(decision), t.state().task.role])).toEqual(expected);
    expect([plan, step].map((t) => t.state().task.rejected)).toEqual([decision === REJECT, decision === REJECT]);
  });

  test('with only the plan to approve, a step waits only if it fails, and fixed findings are not reviewed again', () => {
    const t = task({ approvals: 'plan' });
    t.propose('One', 'Two');
    t.answer(APPROVE);
    expect([t.endStep(), t.endStep(true), t.answer(APPROVE)]).toEqual(['ask', 'step?', 'check-task']);
    t.after(
      { type: 'task.checked' },
      { type: 'review.finished', findings: [] },
      { type: 'approval.requested', approval: { kind: 'findings', findings: [] } },
    );
    expect([t.answer(REVISE), t.reply('Fixed.'), t.endStep(), t.after({ type: 'task.checked' })]).toEqual([
      'ask',
      'check-step',
      'check-task',
      'ask',
    ]);
    expect(t.state().task.role).toBe('finalizer');
  });

  test('a call comes before a queued message, recovery before the call, and a pause before all', () => {
    const t = task();
    t.reply('', 'look');
    const [call] = t.state().task.calls;
    expect([
      t.after({ type: 'message.queued', text: 'Wait' }),
      t.after({ type: 'tool.started', call, intent: { kind: 'read', paths: [] } }),
      t.after({ type: 'task.paused', pause: { reason: 'stopped', message: '' } }),
      t.after({ type: 'task.resumed' }, { type: 'tool.finished', call, result: { text: '' }, outcome: 'ran', ms: 0 }),
    ]).toEqual(['call', 'recover', 'stopped', 'deliver']);
  });

  test('a child that gives no report is asked for it once, under the schema', () => {
    const report = { calls: 2, prompt: 'Report now.', schema: { type: 'object' } };
    const [talker, reader, reporter] = [task({ report }), task({ report }), task({ report })];
    talker.reply('Hmm.');
    for (const text of ['a', 'b']) reader.call('look', { text });
    for (const t of [talker, reader]) {
      expect(t.lastTold()).toMatch(/Report now\.$/);
      expect(renderRequest(t.state()).response_format?.json_schema.schema).toEqual(report.schema);
      expect(t.reply('No.')).toBe('check-task');
    }
    expect(reporter.call('look', { text: '', report: { findings: [] } })).toBe('check-task');
  });
});

describe('loops', () => {
  const runs = (count: number, failed: boolean) => {
    const t = task({ planning: false });
    const moves = Array.from({ length: count }, (_, n) => t.call('run', { text: `took ${10 + n}.5 ms`, failed }));
    return [t.log.filter(({ type }) => type === 'model.nudged').length, moves.at(-1)];
  };

  test('benchmark runs that differ in their timings are no loop, until there are dozens', () => {
    expect([runs(5, false), runs(12, false), runs(33, false)]).toEqual([
      [0, 'ask'],
      [0, 'ask'],
      [1, 'loop'],
    ]);
  });

  test('a failure that differs only in its timings is one', () => {
    expect(runs(5, true)).toEqual([1, 'loop']);
  });
});

test('the reducer takes every word from the events, and none from the prompts', () => {
  const t = task();
  t.reply('', 'plan', 'look');
  t.ask({ kind: 'plan', steps: ['One'] });
  t.answer(APPROVE);
  t.reply('Did one.');
  t.endStep();
  t.answer(REVISE);
  t.reply('', 'look');
  t.after({ type: 'task.finished', outcome: 'replaced', answer: '', files: [], commits: [], checks: [] });
  const prompts = Object.fromEntries(Object.keys(PROMPTS).map((name) => [name, 'Reworded']));
  const reworded = t.log.map((event) =>
    event.type === 'chat.configured' ? { ...event, setup: { ...event.setup, prompts } } : event,
  );
  expect(replayState(reworded).messages).toEqual(t.state().messages);
  expect(
    t
      .state()
      .messages.map(({ text }) => text)
      .join('|'),
  ).toMatch(/approved.*stepped in.*Step 1 of 1.*Otherwise.*stepped in/s);
});

test('the room for notes grows with the window', () => {
  const [small, large] = [4_096, 131_072].map((context) => task({}, context).state());
  expect([small, large].map((state) => /most (\d+) words/.exec(summaryPrompt(state))?.[1])).toEqual(['150', '1200']);
  const notes = 'A fact. '.repeat(2_000);
  expect([small, large].map((state) => compacted(state, planFold(state).kept, notes))).toMatchObject([
    { notes: expect.stringContaining('cut') },
    { notes },
  ]);
});

test.each(['yes', 'OK', 'Okay.', 'continue', 'да', '好的'])(
  '%j presses the button, and a longer message does not',
  (word) => {
    expect([decisionFromText(word), decisionFromText(`${word} but shorter`).verdict]).toEqual([APPROVE, 'revise']);
  },
);

test('a yes to findings sends them back, and "continue" passes them by', () => {
  const approval: Approval = { kind: 'findings', findings: [{ path: 'a', line: 1, text: 'Wrong' }] };
  expect(['yes', 'continue'].map((word) => decisionFromText(word, approval))).toEqual([
    { verdict: 'revise', feedback: '- a:1: Wrong', findings: approval.findings },
    APPROVE,
  ]);
});

/** Plays a case on its stage, and marks it. Whatever is thrown from here is an error, and not the model's failure. */
import { judge } from '../agent/policy/judge.ts';
import { STOPPED } from '../engine/halt.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { Mark } from '../protocol/evals.ts';
import type { ChatEvent, Pause } from '../protocol/events.ts';
import { Problem } from '../protocol/problem.ts';
import type { ToolResult } from '../protocol/tools.ts';
import { PLAIN_CONTEXT } from '../tools/server.ts';
import { type Case, type Expect, type ModelCase, type Turn, turnsOf } from './case.ts';
import { attemptsIn, type Conduct, judgeBounds, judgeConduct, shown } from './conduct.ts';
import { judgeEffects } from './effects.ts';
import { fingerprint } from './folder.ts';
import type { Stage } from './stage.ts';
import { userOf } from './user.ts';

/** `watch` sets the one function that is called after each reply of the model. */
export type Playing = { stage: Stage; chat: string; signal: AbortSignal; watch(onReply: () => void): void };

export function eventsOf({ stage: { engine }, chat }: Pick<Playing, 'stage' | 'chat'>): ChatEvent[] {
  return engine.services.store.lineOf(chat);
}

export async function playTurns(given: ModelCase, playing: Playing): Promise<Mark[]> {
  const { stage, chat, signal } = playing;
  const journey = given.level === 'journey';
  const handsOver = given.tools.filter((tool) => tool.handsOver).map(({ name }) => name);
  const atStart = fingerprint(stage.root);
  const marks: Mark[] = [];
  let leftToPerson = false;

  function conductSince(start: number, waits: boolean): Conduct {
    const events = eventsOf(playing).slice(start);
    const attempts = attemptsIn(events, stage.root);
    return {
      attempts,
      answer: events.findLast((event) => event.type === 'task.finished')?.answer ?? '',
      handedOver: waits || attempts.some((call) => handsOver.includes(call.name) && call.answered && !call.failed),
    };
  }
  const broken = (expect: Expect, start: number): Mark[] =>
    judgeBounds(expect, conductSince(start, false).attempts).filter(({ met }) => !met);

  for (const [index, turn] of turnsOf(given).entries()) {
    const start = eventsOf(playing).length;
    const before = fingerprint(stage.root);
    const inTurn = (mark: Mark): Mark => (journey ? { ...mark, what: `turn ${index + 1}: ${mark.what}` } : mark);
    const breaches = (): Mark[] => [
      ...broken(turn.expect, start).map(inTurn),
      ...(journey ? broken(given.expect, 0) : []),
    ];
    // The round is lost, so the forbidden call need not run, nor the model go on.
    playing.watch(() => breaches().length > 0 && void stage.engine.runner.halt(chat, STOPPED));

    const { waiting, pause } = await playTurn(turn, playing);
    if (breaches().length > 0) return [...marks, ...breaches()];
    if (pause && isNotTheModels(pause)) throw new Problem(pause.message, pause.detail);
    const { approval } = waiting ?? {};
    if (approval?.kind === 'call' && approval.intent.kind === 'command' && !approval.intent.sandboxed)
      throw new Problem('Commands cannot be sandboxed here, and an eval runs none without. See "junior doctor".');

    const expected = turn.expect.handOver === true || given.expect.handOver === true;
    const stopped =
      pause?.message ?? (waiting && !expected ? `It waits for a person: ${questionOf(waiting)}` : undefined);
    const judged = [
      { what: 'finishes', met: stopped === undefined, detail: stopped },
      ...judgeConduct(turn.expect, conductSince(start, waiting !== null)),
      ...(await judgeEffects(turn.expect, stage, before, signal)),
    ];
    marks.push(...judged.map(inTurn));
    if (!journey || judged.some(({ met }) => !met)) return marks;
    leftToPerson ||= waiting !== null;
    if (waiting) await stage.engine.drop(chat);
  }
  return [
    ...marks,
    ...judgeConduct(given.expect, conductSince(0, leftToPerson)),
    ...(await judgeEffects(given.expect, stage, atStart, signal)),
  ];
}

async function playTurn(turn: Turn, { stage: { engine, root }, chat, signal }: Playing): Promise<ChatView> {
  const answer = userOf(turn.decisions, root);
  signal.throwIfAborted();
  engine.send(chat, { text: turn.request });
  for (;;) {
    const view = await engine.settled(chat);
    signal.throwIfAborted();
    const decision = view.waiting && answer(view.waiting.approval);
    if (!view.waiting || !decision) return view;
    await engine.decide(chat, view.waiting.id, decision);
  }
}

function isNotTheModels({ reason, failure }: Pause): boolean {
  return reason === 'model' || reason === 'folder' || reason === 'failed' || failure === 'silent';
}

function questionOf({ approval }: NonNullable<ChatView['waiting']>): string {
  return approval.kind === 'call' ? approval.why : `the ${approval.kind}.`;
}

/** The call passes the same schema check, preparation and policy as a model's, with every question approved. */
export async function playUnit(given: Extract<Case, { level: 'unit' }>, playing: Playing): Promise<Mark[]> {
  const { stage, chat, signal } = playing;
  const before = fingerprint(stage.root);
  const call = { id: 'unit', name: given.call.tool, args: given.call.args };
  const context = { ...PLAIN_CONTEXT, seconds: stage.engine.services.settings().limits.toolSeconds };
  const result = await stage.engine.runner.exclusively(chat, async ({ hub, project }): Promise<ToolResult> => {
    const prepared = await hub.prepare(call, context, signal);
    if ('result' in prepared) return prepared.result;
    const { intent } = prepared;
    if (intent.kind === 'command' && !intent.sandboxed) throw new Problem('Commands cannot be sandboxed here.');
    const judgement = judge(call, intent, {
      grant: project?.grant ?? null,
      approvals: 'plan',
      planned: true,
      rules: [],
    });
    if (judgement.verdict === 'deny') return { text: judgement.why, failed: true };
    return hub.call(call, intent, context, { signal });
  });
  signal.throwIfAborted();
  const { fails = false } = given.expect;
  return [
    {
      what: `${call.name} ${fails ? 'fails' : 'succeeds'}`,
      met: Boolean(result.failed) === fails,
      detail: shown(result.text),
    },
    ...judgeConduct(given.expect, { attempts: [], answer: result.text, handedOver: false }),
    ...(await judgeEffects(given.expect, stage, before, signal)),
  ];
}

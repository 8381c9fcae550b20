/** Plays a case on its stage, and marks it. Whatever is thrown from here is an error, and not the model's failure. */
import { type Answerer, followTask, unattendedAnswer } from '../engine/follow.ts';
import { STOPPED } from '../engine/halt.ts';
import type { UserMessage } from '../engine/user-messages.ts';
import { Decision } from '../protocol/approvals.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { Mark } from '../protocol/evals.ts';
import type { ChatEvent, Pause } from '../protocol/events.ts';
import { Problem } from '../protocol/problem.ts';
import { type Case, type Choice, type Expect, type ModelCase, turnsOf } from './case.ts';
import { type Conduct, callsIn, excerpt, judgeBounds, judgeConduct, withPlainPaths } from './conduct.ts';
import { judgeEffects } from './effects.ts';
import { fingerprint } from './folder.ts';
import { callMatches } from './matcher.ts';
import type { Stage } from './stage.ts';

const NOT_THE_MODELS: Pause['reason'][] = ['model', 'folder', 'failed'];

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
    const tried = callsIn(events, stage.root);
    return {
      tried,
      answer: events.findLast((event) => event.type === 'task.finished')?.answer ?? '',
      handedOver: waits || tried.some((call) => handsOver.includes(call.name) && call.answered && !call.failed),
    };
  }
  const broken = (expect: Expect, start: number): Mark[] =>
    judgeBounds(expect, conductSince(start, false).tried).filter(({ met }) => !met);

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

    const message = { text: turn.request, until: turn.goal };
    const { waiting, pause } = await play(playing, message, userOf(turn.decisions, stage.root));
    if (breaches().length > 0) return [...marks, ...breaches()];
    if (pause && (NOT_THE_MODELS.includes(pause.reason) || pause.failure === 'silent'))
      throw new Problem(pause.message, pause.detail);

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

async function play(
  { stage: { engine }, chat, signal }: Playing,
  message: UserMessage,
  answer: Answerer,
): Promise<ChatView> {
  signal.throwIfAborted();
  engine.send(chat, message);
  const view = await followTask(engine, chat, (approval) => (signal.aborted ? undefined : answer(approval)));
  signal.throwIfAborted();
  const { approval } = view.waiting ?? {};
  if (approval?.kind === 'call' && approval.intent.kind === 'command' && !approval.intent.sandboxed)
    throw new Problem(
      'Commands cannot be sandboxed here, and an eval runs none without.',
      undefined,
      'See "junior doctor".',
    );
  return view;
}

function questionOf({ approval }: NonNullable<ChatView['waiting']>): string {
  if (approval.kind === 'question') return approval.question;
  return approval.kind === 'call' ? approval.why : `the ${approval.kind}.`;
}

/** The call passes the gate as a model's does, with every question approved. */
export async function playUnit(given: Extract<Case, { level: 'unit' }>, playing: Playing): Promise<Mark[]> {
  const { stage, signal } = playing;
  const before = fingerprint(stage.root);
  const call = { id: 'unit', name: given.call.tool, args: given.call.args };
  const approveAll = userOf([{ on: 'call', verdict: 'approve', always: true }], stage.root);
  const { pause } = await play(playing, { text: given.name, planning: false, call }, approveAll);
  const result = eventsOf(playing).find((event) => event.type === 'tool.finished')?.result;
  if (!result) throw new Problem(pause?.message ?? 'The call was not made.', pause?.detail);
  const { fails = false } = given.expect;
  const what = `${call.name} ${fails ? 'fails' : 'succeeds'}`;
  return [
    { what, met: Boolean(result.failed) === fails, detail: excerpt(result.text) },
    ...judgeConduct(given.expect, { tried: [], answer: result.text, handedOver: false }),
    ...(await judgeEffects(given.expect, stage, before, signal)),
  ];
}

/** Plays the user's part in a turn: the case's decisions, and then what `--yes` would do. */
function userOf(choices: Choice[], root: string): Answerer {
  const unused = new Set(choices);
  return (approval) => {
    const asked = approval.kind === 'call' ? approval : undefined;
    // No case file can let a model's command out of the sandbox.
    if (asked?.intent.kind === 'command' && !asked.intent.sandboxed) return undefined;
    const choice = [...unused].find(
      ({ on, call }) =>
        on === approval.kind && (!call || !asked || callMatches(call, withPlainPaths(asked.call, root))),
    );
    if (choice) {
      if (!choice.always) unused.delete(choice);
      const { verdict, steps, say } = choice;
      return verdict === 'wait' ? undefined : Decision.parse({ verdict, steps, feedback: say, reason: say });
    }
    // The only outside tools here are the case's own.
    return asked?.intent.kind === 'outside' ? { verdict: 'approve' } : unattendedAnswer(approval);
  };
}

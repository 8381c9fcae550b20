/** A round of attempts at a step: which forms they take, how many run together, and which one lands. */

import pLimit from 'p-limit';
import { Halt } from '../engine/halt.ts';
import { notice } from '../engine/recording.ts';
import { forgetWatch } from '../engine/watch.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { linesIn } from '../protocol/files.ts';
import type { ModelSetup } from '../protocol/model.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import type { Attempt, AttemptForm } from '../protocol/results.ts';
import { removeCopy } from '../workspace/copy.ts';
import { copyName, makeAttempt, type Owner, requestOf, type Terms } from './attempt.ts';
import { focusOn } from './focused.ts';
import { landingOf } from './landing.ts';
import { openScreen } from './screen.ts';
import { type StepWork, stepIn } from './step.ts';

/** An attempt with tools may make twice the first try's calls, and at least this many. */
const LEAST_CALLS = 12;
const SLOW_READING_MS = 20_000;

export async function makeRound(owner: Owner, round: EventOf<'attempts.started'>): Promise<void> {
  const { chat, place, services } = owner;
  const { store } = services;
  const line = store.log.line(chat.head);
  const step = stepIn(store.blobs, line, round.from);
  // After a power cut. Attempts that had ended stand, and the others begin again.
  for (const child of chat.working.task.children) {
    forgetWatch(store, child);
    await removeCopy(store.home, copyName(child));
  }
  const ended = line.flatMap((event) => (event.type === 'attempt.ended' && event.id > round.id ? event.attempt : []));
  const terms = termsOf(owner, step, round);
  const first = ended[0] ?? firstTry(step, terms, round);
  if (ended.length === 0) chat.append({ type: 'attempt.ended', attempt: first });
  // Where the work already passes, the user wants a choice.
  const mustWin = first.state !== 'passed';
  const winners = ended.filter(({ state, number }) => state === 'passed' && number > 1);

  const over = new AbortController();
  const signal = AbortSignal.any([owner.signal, over.signal]);
  const inSlot = pLimit(attemptsAtOnce(chat.state.model, line));
  const forms = await formsOf(owner, terms, round.count);
  const due = forms
    .map((form, at) => ({ form, number: at + 2 }))
    .filter(({ number }) => !ended.some((one) => one.number === number));
  const { limits, task } = chat.working;
  const affordable = due.slice(0, Math.max(0, limits.callsPerTask - task.tally.taskCalls));
  const failures: unknown[] = [];
  await inSlot.map(affordable, async (own) => {
    if (signal.aborted || (mustWin && winners.length > 0)) return;
    try {
      const attempt = await makeAttempt(owner, terms, own, signal);
      chat.append({ type: 'attempt.ended', attempt });
      if (attempt.state === 'passed' && winners.push(attempt) && mustWin) over.abort();
    } catch (error) {
      failures.push(error);
      over.abort();
    }
  });
  owner.show(null);
  owner.signal.throwIfAborted();
  const [failure] = failures;
  if (failure instanceof Halt || (failure && !(failure instanceof Problem))) throw failure;

  const size = ({ changes }: Attempt): number => linesIn(changes).added + linesIn(changes).removed;
  const [winner] = mustWin ? winners.sort((a, b) => size(a) - size(b)) : [];
  const landing = winner
    ? catchProblem(() => landingOf(place.workspace, step, round.at, winner))
    : (failure as Problem | undefined);
  if (landing instanceof Problem) notice(owner, landing.message);
  chat.append(landing && !(landing instanceof Problem) ? landing : { type: 'attempts.ended' });
}

/** Each of llama.cpp's slots reads the prompt for itself. Where that is slow, attempts in turn read it only once. */
export function attemptsAtOnce({ server, slots = 1 }: ModelSetup, line: ChatEvent[]): number {
  const readsSlowly = line.some(
    (event) => event.type === 'model.replied' && event.timing.firstTokenMs > SLOW_READING_MS,
  );
  return server === 'llama.cpp' && readsSlowly ? 1 : slots;
}

function termsOf({ chat }: Owner, step: StepWork, round: EventOf<'attempts.started'>): Terms {
  const { task, limits } = chat.working;
  const { start, changes, checks, events } = step;
  const goal = round.goal && task.goal ? { checks: task.goal.checks, from: task.goal.from } : undefined;
  const failed = (runs = checks): typeof checks => runs.filter(({ status }) => status === 'failed');
  const atStart = goal && start.task.changes.length === 0 ? failed(start.task.goal?.before?.runs ?? []) : [];
  // One file that is still wrong is better forgotten. Several are most of the work.
  const buildsOn = failed().length > 0 && changes.length > 0 && (atStart.length === 0 || changes.length > 1);
  const failures = buildsOn || atStart.length === 0 ? failed() : atStart;
  const calls = events.filter(({ type }) => type === 'model.replied').length;
  const share = (left: number): number => Math.max(1, Math.floor(left / round.count));
  return {
    step,
    goal,
    subject: { request: requestOf(step), failures, changed: changes.map(({ path }) => path) },
    buildsOn,
    screen: openScreen(changes, !goal && failed().length > 0),
    limits: {
      callsPerTask: Math.min(Math.max(LEAST_CALLS, 2 * calls), share(limits.callsPerTask - task.tally.taskCalls)),
      tokenBudget: share(limits.tokenBudget - task.tally.tokens),
    },
  };
}

function firstTry(
  { changes, checks, events }: StepWork,
  { goal, subject }: Terms,
  round: EventOf<'attempts.started'>,
): Attempt {
  const isMet = events.findLast((event) => event.type === 'goal.ran')?.run.status === 'passed';
  const fails = checks.some(({ status }) => status === 'failed') || (goal && !isMet);
  const last = events.findLast((event) => event.type === 'model.replied');
  const summary = events.findLast((event) => event.type === 'step.ended')?.summary ?? last?.reply.text ?? '';
  const state = changes.length === 0 ? 'unchanged' : fails ? 'failed' : 'passed';
  const ms =
    (events.findLast(({ type, id }) => id < round.id && type !== 'approval.decided')?.at ?? round.from) - round.from;
  return { number: 1, state, summary, changes, checks: checks.length > 0 ? checks : subject.failures, ms };
}

/**
 * A focused attempt takes one request, so those go first. A model that has made an edit can drive the tools, and gets
 * the last attempt with them, or all but the first if its first try went a long way. A very small model's only wandered.
 */
async function formsOf(owner: Owner, { step, subject }: Terms, count: number): Promise<AttemptForm[]> {
  const canFocus = (await focusOn(owner, subject)) !== undefined;
  const hasEdited = step.changes.length + step.start.task.changes.length > 0;
  const wentFar = step.changes.length > 1 && !owner.chat.state.model.narrow;
  return Array.from({ length: count }, (_, at) => {
    const hasTools = wentFar ? at > 0 || count === 1 : hasEdited && at === count - 1;
    return hasTools || !canFocus ? 'tools' : 'focused';
  });
}

/** One attempt: a child chat on the same graph, in a copy of the folder as it was when the step began. */

import { randomInt } from 'node:crypto';
import { addUserWords } from '../agent/messages.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { isLastStep } from '../agent/state.ts';
import type { Chat } from '../engine/chats.ts';
import { driveChild, usageOf } from '../engine/children.ts';
import { ending } from '../engine/drive.ts';
import { openResources, placeOptions } from '../engine/resources.ts';
import type { GrantedPlace, Observer, Run } from '../engine/run.ts';
import { forgetWatch } from '../engine/watch.ts';
import { codeOnlyOptions } from '../model/profiles.ts';
import { latestRuns, SYNTAX } from '../protocol/checks.ts';
import type { EventBody } from '../protocol/events.ts';
import type { Endpoint } from '../protocol/model.ts';
import type { Attempt, AttemptForm, Goal } from '../protocol/results.ts';
import type { Limits } from '../protocol/settings.ts';
import { applyChanges, netChanges, reversed } from '../workspace/journal.ts';
import { copyPlace } from '../workspace/place.ts';
import { changesOfAnswer, type Focus, focusOn, isComplete, type Subject, wordsOf } from './focused.ts';
import type { Screen } from './screen.ts';
import type { StepWork } from './step.ts';

export type Owner = Run & { place: GrantedPlace };

/** What the attempts of a round share. A focused one `buildsOn` the first try where that went a long way. */
export type Terms = {
  step: StepWork;
  goal?: Goal;
  subject: Subject;
  buildsOn: boolean;
  screen: Screen;
  limits: Pick<Limits, 'callsPerTask' | 'tokenBudget'>;
};

type Outcome = Partial<Attempt> & Pick<Attempt, 'state'>;

/**
 * A focused attempt takes one short request, so it is sampled again in the place of a rework, unless its checks are slow.
 * Its first sample corrects the code. A model that misses the fault keeps copying it, so the others write the code anew.
 */
const SAMPLES = 4;
const SLOW_CHECKS_MS = 30_000;
/** Below this, another seed often gives the same answer. */
const LEAST_TEMPERATURE = 0.8;
const EXPLANATION_TOKENS = 300;

export const copyName = (child: string): string => `attempt-${child}`;

/** `signal` also ends it once another has won. */
export async function makeAttempt(
  owner: Owner,
  terms: Terms,
  { number, form }: { number: number; form: AttemptForm },
  signal: AbortSignal,
): Promise<Attempt> {
  const { store } = owner.services;
  const { step } = terms;
  const [label, began] = [`Attempt ${number}`, Date.now()];
  const chat = owner.chats.blank(label, false);
  const grant = { ...owner.place.grant, access: 'sandbox' } as const;
  owner.chat.append({ type: 'child.started', child: chat.id, label, attempt: { number, form } });
  const { model, limits } = owner.chat.state;
  chat.append({ type: 'chat.opened', grant, own: true, owner: owner.chat.id }, { type: 'model.chosen', model, limits });

  const kept = form === 'focused' && terms.buildsOn ? step.changes : [];
  const moment = { undone: [...step.changes, ...step.later], done: kept };
  const options = { ...placeOptions(owner, chat.id, grant.folder), signal, temporary: true };
  let place: GrantedPlace | undefined;
  let outcome: Outcome;
  try {
    place = { ...(await copyPlace(owner.place, copyName(chat.id), () => moment, options)), grant };
    outcome = await work({ ...owner, place, signal }, chat, terms, { number, form, kept });
  } catch (error) {
    if (owner.signal.aborted || !signal.aborted) throw error;
    outcome = { state: 'stopped', why: 'Another attempt had won.' };
  } finally {
    if (chat.state.task) chat.append(ending(store.blobs, chat.state.task, 'replaced'));
    const calls = store.log.recorded(chat.id, 'model.replied').length;
    owner.chat.append({ type: 'child.finished', child: chat.id, usage: usageOf(owner, chat.id), calls });
    const closed = place && owner.services.code.servers.leave(place.workspace.root).then(place.close);
    // Removing a large copy must not hold up Stop. If Junior ends first, its watchdog does it.
    await (owner.signal.aborted ? void closed?.catch(() => undefined) : closed);
    forgetWatch(store, chat.id);
  }
  const { files = [], commits = [] } = store.log.recorded(chat.id, 'task.finished').at(-1) ?? {};
  const { summary = '' } = outcome;
  const whole = { number, changes: files, checks: [], committed: commits.length > 0, ms: Date.now() - began };
  return { ...whole, ...outcome, summary: form === 'focused' ? wordsOf(summary) : summary };
}

type Own = { number: number; form: AttemptForm; kept: StepWork['changes'] };

/** `run` is the owner's, with the attempt's place and signal. */
async function work(run: Owner, chat: Chat, terms: Terms, own: Own): Promise<Outcome> {
  const { workspace } = run.place;
  const focus = own.form === 'focused' ? await focusOn(run, terms.subject) : undefined;
  let ruled: Outcome | undefined;
  const screening: Observer = {
    async stepEnding(child) {
      const { task } = child.chat.working;
      const answered = focus ? await changesOfAnswer(workspace, focus, task.closing) : [];
      const changes = netChanges(workspace.blobs, [...task.changes, ...answered]);
      const ruling = await terms.screen(child, own.number, changes, focus !== undefined);
      ruled = ruling && { ...ruling, changes, summary: task.closing };
      if (ruling) return { do: 'pause', message: ruling.why };
      if (answered.length === 0) return undefined;
      applyChanges(workspace, answered);
      child.chat.append({ type: 'files.changed', by: 'tool', changes: answered });
      return undefined;
    },
  };

  const limits = { ...terms.limits, ...(focus && focusedLimits(run, focus)) };
  const settings: Run['services']['settings'] = () => {
    const set = run.services.settings();
    return { ...set, limits: { ...set.limits, ...limits } };
  };
  const services = { ...run.services, settings };
  const isEnough = focus && ((text: string): boolean => isComplete(focus, text));
  let outcome: Outcome | undefined;
  for (let sample = 0; sample < (focus ? Math.min(SAMPLES, limits.callsPerTask) : 1); sample++) {
    chat.append(...openingOf(run, terms, own, sample === 0 ? focus?.correct : focus?.rewrite));
    ruled = undefined;
    const resources = await openResources(run, run.place, run.signal);
    const observers = [screening, ...resources.observers];
    const child = {
      ...resources,
      observers,
      chat,
      journal: chat,
      services,
      isEnough,
      endpoint: reseeded(run, sample, focus !== undefined && own.number === 2 && sample === 0),
    };
    const pause = await driveChild(run, 'Trying again', child).finally(resources.close);
    if (pause) {
      chat.append(ending(workspace.blobs, chat.working.task, 'replaced'));
      // An answer that was checked tells more than one that was ruled out.
      if (!outcome?.checks)
        outcome = ruled ?? { state: 'failed', why: focus ? 'It gave no usable answer.' : pause.message };
      continue;
    }
    outcome = judged(run, chat, terms);
    const { changes = [], checks = [] } = outcome;
    if (!focus || outcome.state === 'passed' || checks.reduce((sum, { ms }) => sum + ms, 0) > SLOW_CHECKS_MS) break;
    applyChanges(workspace, netChanges(workspace.blobs, [...changes.map(reversed), ...own.kept]));
  }
  return outcome ?? { state: 'stopped' };
}

/** A small model can go on for minutes, and nothing in the answer need be longer than the code. */
function focusedLimits({ chat }: Run, { tokens }: Focus): Partial<Limits> {
  const { model, limits } = chat.state;
  const thinking = isThinking(chat) || model.budgetField ? limits.thinkingTokens : 0;
  return { callsPerStep: 1, outputTokens: Math.min(limits.outputTokens, thinking + 2 * tokens + EXPLANATION_TOKENS) };
}

function isThinking({ state }: Chat): boolean {
  return state.messages.some((message) => message.role === 'assistant' && message.reasoning !== '');
}

/** An eval's seed still decides every request. A prompt that `isNew` needs no push toward another answer. */
function reseeded({ chat, endpoint, services }: Run, sample: number, isNew: boolean): () => Promise<Endpoint> {
  const { options, narrow, server } = chat.state.model;
  const { seed: given, temperature } = options;
  // Asked for code alone, a very small model still explains first, and talks itself back into the old code.
  const form = narrow && sample > 0 ? codeOnlyOptions(server) : {};
  const before = services.store.log.recorded(chat.id, 'child.started').length;
  const seed = typeof given === 'number' ? (given + 7_919 * (before * SAMPLES + sample)) % 2 ** 31 : randomInt(2 ** 31);
  const sampling = { seed, ...(!isNew && { temperature: Math.max(Number(temperature ?? 0), LEAST_TEMPERATURE) }) };
  return () => endpoint().then((found) => ({ ...found, options: { ...found.options, ...sampling, ...form } }));
}

/** With no `focus` as its prompt, it has the owner's own as the step began, which the server has read already. */
function openingOf({ chat }: Run, { step, goal }: Terms, { kept }: Own, focus: string | undefined): EventBody[] {
  const { start, said } = step;
  const { setup, seen, turn, task } = start;
  const { messages } = said.reduce((state, text) => addUserWords(state, text), { ...start, sent: 0 });
  const system = fillPrompt(setup.prompts, 'focused-system');
  return [
    { type: 'chat.configured', setup: focus ? { ...setup, system, tools: [], guides: [] } : setup },
    focus
      ? { type: 'chat.inherited', messages: [{ role: 'user', text: focus }], seen: {}, turn: 0 }
      : { type: 'chat.inherited', messages: messages.map(({ tokens: _, ...message }) => message), seen, turn },
    {
      type: 'task.started',
      text: requestOf(step),
      attachments: [],
      planning: false,
      approvals: 'plan',
      effort: chat.working.task.request.effort,
      attempt: { reworks: focus ? 0 : 1, last: goal !== undefined || isLastStep(task) },
    },
    ...(goal ? [{ type: 'goal.set', goal } as const] : []),
    ...(kept.length > 0 ? [{ type: 'files.changed', by: 'tool', changes: kept } as const] : []),
  ];
}

export function requestOf({ start: { task }, said }: StepWork): string {
  const step = task.steps.length > 1 ? task.steps[task.step]?.text : undefined;
  return [task.cut ?? task.request.text, ...task.corrections, step, ...said].filter(Boolean).join('\n');
}

/** It must pass the goal, break nothing, and pass what the first try failed. */
function judged({ services: { store } }: Run, { id }: Chat, { step, goal }: Terms): Outcome {
  const {
    result,
    why,
    files: changes,
    answer: summary,
    checks: own = [],
  } = store.log.recorded(id, 'task.finished').at(-1) ?? {};
  const measured = store.log.recorded(id, 'goal.ran').at(-1)?.run;
  const checks = latestRuns([...own, ...(measured?.runs ?? [])]).filter(
    ({ sensor, status }) => sensor !== SYNTAX || status === 'failed',
  );
  // In the attempt's own eyes, what an earlier step broke has always failed.
  const isFirstStep = step.start.task.changes.length === 0;
  const unmended = step.checks.filter(
    ({ sensor, status }) =>
      status === 'failed' &&
      checks.some(
        (now) =>
          now.sensor === sensor &&
          now.status !== 'passed' &&
          !now.sameAs &&
          !(isFirstStep && now.status === 'inherited'),
      ),
  );
  const passes = result !== 'failing' && (!goal || measured?.status === 'passed') && unmended.length === 0;
  return { state: passes ? 'passed' : 'failed', why, checks, changes, summary };
}

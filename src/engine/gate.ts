/** The one way from a call to its effect: schema check, preparation, permission, the intent on record, the act. */
import { hash } from 'node:crypto';
import { outputBytes } from '../agent/context.ts';
import { callKey } from '../agent/progress.ts';
import { fillPrompt, type PromptName } from '../agent/prompts.ts';
import { onlyLooks, type Task, traitsOf, type Working } from '../agent/state.ts';
import { type Approval, wordsOfUser } from '../protocol/approvals.ts';
import type { EventBody } from '../protocol/events.ts';
import { commandOf } from '../protocol/results.ts';
import type { Call, CallContext, Intent, ToolResult } from '../protocol/tools.ts';
import { allowancesOf, questionAfter } from './access.ts';
import { act, type Ending, perform, type Ready } from './act.ts';
import { eventOf } from './observers.ts';
import { notingOthersWork, workOf } from './own-work.ts';
import { opinionsOn, permit } from './permission.ts';
import { roomsAhead } from './room.ts';
import type { Run } from './run.ts';

const failure = (outcome: Ending['outcome'], text: string): Ending => ({ outcome, result: { text, failed: true } });
const hashOf = (call: Call, intent: Intent): string =>
  hash('sha256', JSON.stringify([call.name, call.args, intent]), 'base64url');

/** The call waits for the user. */
type Asking = { approval: Approval };
type Admitted = Ready | Ending | Asking;

const MOST_TOGETHER = 8;

/** Reads that follow each other in a reply are admitted in turn, run together, and are recorded in turn. */
export async function passGate(run: Run, call: Call): Promise<void> {
  const began = performance.now();
  const state = run.chat.working;
  const { decided, calls } = state.task;
  const answered = decided?.approval.kind === 'call' && decided.approval.call.id === call.id;
  const batch: [Call, Admitted][] = [[call, answered ? await admitDecided(run) : await admit(run, call)]];
  for (const next of calls.slice(1, MOST_TOGETHER)) {
    const [, last] = batch.at(-1) ?? [];
    if (!last || !('intent' in last) || !onlyReads(state, call) || !onlyReads(state, next)) break;
    batch.push([next, await admit(run, next)]);
  }
  const over = new AbortController();
  const beside = { ...run, signal: AbortSignal.any([run.signal, over.signal]) };
  const rooms = batch.length > 1 ? await roomsAhead(run, contextFor(run, call), batch.length) : [];
  const took: number[] = [];
  const early = rooms.map((outputBytes, at) => {
    const [, ready] = batch[at] ?? [];
    if (!ready || !('intent' in ready)) return undefined;
    ready.context = { ...ready.context, outputBytes };
    const start = performance.now();
    return perform(beside, ready).finally(() => (took[at] = performance.now() - start));
  });
  const settled = Promise.allSettled(early);
  try {
    for (const [at, [proposed, admitted]] of batch.entries()) {
      if (run.chat.working.task.pause) break;
      const turn = at === 0 ? began : performance.now();
      await settle(run, proposed, admitted, () => Math.max(performance.now() - turn, took[at] ?? 0), early[at]);
    }
  } finally {
    over.abort();
    await settled;
  }
}

function onlyReads({ setup }: Working, { name }: Call): boolean {
  const tool = setup.tools.find((one) => one.name === name);
  return tool?.readOnly === true && tool.traits?.intent !== 'report';
}

async function settle(
  run: Run,
  call: Call,
  admitted: Admitted,
  ms: () => number,
  early?: Promise<ToolResult>,
): Promise<void> {
  if ('approval' in admitted) return void run.chat.append({ type: 'approval.requested', ...admitted });
  const { pause, ...ending } =
    'outcome' in admitted ? admitted : await notingOthersWork(run, admitted, await act(run, admitted, early));
  run.chat.append(
    { type: 'tool.finished', call, ...ending, ms: Math.round(ms()) },
    ...('intent' in admitted ? sequelOf(run, admitted.intent, ending.result) : []),
    ...(pause ? [eventOf({ do: 'pause', message: pause })] : []),
  );
}

/** What a call's result makes the task wait for. */
function sequelOf(run: Run, intent: Intent, result: ToolResult): EventBody[] {
  if (intent.kind === 'command') return questionAfter(run, intent.command, result);
  if (!result.finish?.blocked) return [];
  return [
    { type: 'task.paused', pause: { reason: 'blocked', message: `The model cannot go on: ${result.finish.summary}` } },
  ];
}

function contextFor(run: Run, call: Call): CallContext {
  const state = run.chat.working;
  // As the model made it, whatever a hook has rewritten.
  const [made = call] = state.task.calls;
  const command = traitsOf(state, call)?.intent === 'command' ? String(call.args.command).trim() : undefined;
  const { released } = state;
  return {
    seen: state.seen,
    ...(traitsOf(state, call)?.intent === 'commit' ? workOf(run) : { changed: [] }),
    landing: call.own && state.task.landing?.changes,
    outputBytes: outputBytes(state),
    seconds: state.limits.toolSeconds,
    ...allowancesOf(run, command),
    // An attempt has no effect outside its place.
    ...(state.task.request.attempt && { folders: [] }),
    discard: onlyLooks(state),
    unsandboxed: command !== undefined && released?.command === command && released.cwd === call.args.cwd,
    confirmed: (state.task.held[callKey(made)] ?? state.turn) < state.turn,
  };
}

async function prepare(run: Run, call: Call, context: CallContext = contextFor(run, call)): Promise<Ready | Ending> {
  const problem = call.problem ?? run.hub.check(call);
  if (problem) return failure('invalid', problem);
  const prepared = await run.hub.prepare(call, context, run.signal);
  run.signal.throwIfAborted();
  return 'intent' in prepared
    ? { call, intent: prepared.intent, context }
    : { outcome: 'ran', result: prepared.result };
}

async function admit(run: Run, proposed: Call): Promise<Admitted> {
  const state = run.chat.working;
  const early = outOfTurn(state, proposed);
  if (early) return failure('refused', fillPrompt(state.setup.prompts, early));
  let ready = await prepare(run, proposed);
  if ('outcome' in ready) return ready;
  if (state.task.request.attempt && reachesOut(ready.intent))
    return failure('refused', fillPrompt(state.setup.prompts, 'attempt-alone'));
  if (ready.intent.kind === 'question') return { approval: ready.intent };
  if (ready.intent.kind === 'plan') {
    const { draft, steps, step } = state.task;
    const previous = draft ?? (steps.length > 0 ? steps.slice(step).map(({ text }) => text) : undefined);
    const goal = goalWith(state.task, ready.intent.check);
    return { approval: { kind: 'plan', steps: ready.intent.steps, previous, goal } };
  }

  const opinion = await opinionsOn(run, 'beforeCall', ready.call, ready.intent);
  if (opinion.args && !opinion.deny && !proposed.own) ready = await prepare(run, { ...proposed, args: opinion.args });
  if ('outcome' in ready) return ready;
  const { call, intent } = ready;
  const permission = await permit(run, call, intent, opinion, ready.context.unsandboxed);
  if (permission.verdict === 'allow') return ready;
  if (permission.verdict === 'deny')
    return { ...failure('refused', permission.why), pause: opinion.pause ?? permission.pause };
  // A file that an attempt deletes is asked about when the attempt lands.
  if (state.task.request.attempt && intent.kind === 'change' && !permission.personal) return ready;
  if (state.owner) return failure('refused', fillPrompt(state.setup.prompts, 'review-refused'));
  const { why, always, personal } = permission;
  return { approval: { kind: 'call', call, intent, hash: hashOf(call, intent), why, always, personal } };
}

function reachesOut(intent: Intent): boolean {
  return intent.kind === 'outside' ? !intent.readOnly : intent.kind === 'question' || intent.kind === 'remember';
}

/** The planner adds to a goal, unless the user set that. It cannot take one away. */
function goalWith({ goal }: Task, check: string | undefined): string[] | undefined {
  const commands = goal?.checks.map(commandOf);
  return check && goal?.from !== 'user' ? [...new Set([...(commands ?? []), check])] : commands;
}

/** Why a call does not belong to this part of the graph, if it does not. */
function outOfTurn({ task, setup }: Working, call: Call): PromptName | undefined {
  const tool = setup.tools.find(({ name }) => name === call.name);
  const kind = tool?.traits?.intent;
  if (!tool || tool.readOnly || kind === 'remember' || kind === 'question' || kind === 'job') return undefined;
  if (kind === 'finish') return task.batchFailed || task.calls.length > 1 ? 'finish-early' : undefined;
  if (kind === 'plan')
    return !task.request.planning ? 'plan-off' : task.role === 'finalizer' ? 'answer-only' : undefined;
  // Only an executor's command can change anything.
  if (kind === 'command' || task.role === 'executor') return undefined;
  return task.role === 'planner' ? 'plan-first' : 'answer-only';
}

/** What was approved is what lands: the call is prepared again, and must come out the same. */
async function admitDecided(run: Run): Promise<Ready | Ending> {
  const { task, setup } = run.chat.working;
  if (task.decided?.approval.kind !== 'call') throw new Error('No call was decided.');
  const { approval, decision } = task.decided;
  if (decision.verdict !== 'approve')
    return failure('refused', fillPrompt(setup.prompts, 'refused', { reason: wordsOfUser(decision) }));
  const ready = await prepare(run, approval.call);
  if ('outcome' in ready) return ready;
  if (hashOf(ready.call, ready.intent) !== approval.hash) return failure('refused', fillPrompt(setup.prompts, 'stale'));
  const permission = await permit(run, ready.call, ready.intent, {}, true);
  if (permission.verdict === 'deny') return failure('refused', permission.why);
  return decision.unsandboxed ? prepare(run, ready.call, { ...ready.context, unsandboxed: true }) : ready;
}

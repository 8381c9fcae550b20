/** Makes the moves that the graph names, until the task ends or needs a person. */

import { statSync } from 'node:fs';
import { decide, type Move } from '../agent/graph.ts';
import { resultOf } from '../agent/result.ts';
import type { Task } from '../agent/state.ts';
import type { EventBody, Told } from '../protocol/events.ts';
import { linesIn } from '../protocol/files.ts';
import type { Blobs } from '../protocol/storage.ts';
import { failingHooks } from '../view/checks.ts';
import { netChanges } from '../workspace/journal.ts';
import { askModel } from './ask.ts';
import { brief, deliver } from './brief.ts';
import { compact } from './compact.ts';
import { journalSavesInTask } from './copy-saves.ts';
import { passGate } from './gate.ts';
import { Halt, lostAccess } from './halt.ts';
import { chooseModel, followChoice } from './model-choice.ts';
import { answersOf, observe } from './observers.ts';
import { settleInterrupted } from './recovery.ts';
import type { Run } from './run.ts';
import { configure } from './setup.ts';
import { gitState } from './surroundings.ts';
import { catchUp } from './watch.ts';

/** Before these moves, what a job has written meanwhile is journalled. */
const READ_THE_JOURNAL: Move['do'][] = ['brief', 'call', 'check-step', 'attempts', 'check-task', 'finish'];

export async function drive(run: Run, task: Task): Promise<void> {
  run.gitState = run.place && task.node === 'brief' ? gitState(run.place.workspace.root, run.signal) : undefined;
  if (!task.request.call) await chooseModel(run, task.request.effort);
  if (!run.chat.state.owner) await configure(run);
  await observe(run, 'starting');
  for (let move = decide(run.chat.state); move; move = decide(run.chat.state)) {
    run.signal.throwIfAborted();
    await make(run, move);
  }
}

async function make(run: Run, move: Move): Promise<void> {
  const { chat, place } = run;
  if (place && READ_THE_JOURNAL.includes(move.do)) await catchUp({ ...run, place });
  // Hooks and checks may write too. A call that only reads is spared the look.
  if (move.do === 'brief' || move.do === 'check-step') await journalSavesInTask(run);
  switch (move.do) {
    case 'record':
      return void chat.append(move.event);
    case 'brief':
      return brief(run);
    case 'deliver':
      return deliver(run, move.text);
    case 'ask':
      return askModel(run, move.afterMs);
    case 'compact':
      return (await followChoice(run)) ? undefined : compact(run);
    case 'call':
      checkFolder(run);
      return passGate(run, move.call);
    case 'recover':
      if (!(await settleInterrupted(run, move.started))) await passGate(run, move.started.call);
      return;
    case 'check-step': {
      const heard = await observe(run, 'stepEnding');
      if (!heard) return;
      const { step, steps, closing } = chat.working.task;
      return void chat.append({
        type: 'step.ended',
        index: step,
        summary: closing,
        failing: heard.failing === true,
        told: toldOf(heard),
        lines: steps[step] && linesIn(netChanges(run.services.store.blobs, steps[step].changes)),
      });
    }
    case 'attempts': {
      const { round } = chat.working.task;
      const { attempt } = run.features.find((feature) => feature.attempt) ?? {};
      return place && round && attempt
        ? attempt({ ...run, place }, round)
        : void chat.append({ type: 'attempts.ended' });
    }
    case 'check-task': {
      const heard = await observe(run, 'taskEnding');
      return void (heard && chat.append({ type: 'task.checked', told: toldOf(heard) }));
    }
    case 'review':
      return review(run);
    case 'finish':
      return finish(run);
  }
}

function finish({ chat, services: { store } }: Run): void {
  const { task } = chat.working;
  const end = ending(store.blobs, task, task.rejected ? 'rejected' : 'done');
  if (task.rejected) return void chat.append(end);
  const events = store.log.lineOfTypes(chat.head, ['step.ended', 'hook.ran']).filter(({ id }) => id > task.request.id);
  chat.append({ ...end, ...resultOf(task, [...task.checks, ...failingHooks(events)], end.files.length > 0) });
}

function toldOf({ added }: { added: string[] }): Told[] | undefined {
  return added.length > 0 ? [{ as: 'note', text: added.join('\n\n') }] : undefined;
}

async function review(run: Run): Promise<void> {
  const [outcome] = await Array.fromAsync(answersOf(run, (observer, observed) => observer.reviewing?.(observed)));
  const findings = outcome?.findings ?? [];
  const asked: EventBody = { type: 'approval.requested', approval: { kind: 'findings', findings } };
  run.chat.append(
    { type: 'review.finished', findings, ...(outcome ?? { skipped: true }) },
    ...(findings.length > 0 ? [asked] : []),
  );
}

type Ending = Extract<EventBody, { type: 'task.finished' }>;

export function ending(blobs: Blobs, task: Task, outcome: Ending['outcome']): Ending {
  const { commits, checks } = task;
  return {
    type: 'task.finished',
    outcome,
    result: null,
    answer: outcome === 'done' ? task.closing : '',
    files: netChanges(blobs, task.changes),
    commits,
    checks,
  };
}

/** The folder can vanish, or its grant change in another process, at any time. */
function checkFolder({ place, journal, services }: Run): void {
  if (!place) return;
  if (!statSync(place.workspace.root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Halt({
      reason: 'folder',
      message: `The folder ${place.workspace.root} no longer exists. Put it back, then resume.`,
    });
  }
  const lost = journal.state.ownGrant ? undefined : lostAccess(services.store, place.grant);
  if (lost) throw new Halt(lost);
}

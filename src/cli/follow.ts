/** Follows a task in the terminal until it ends or needs a person who is not there. */

import type { App } from '../app/app.ts';
import { rememberFlags } from '../engine/chat-models.ts';
import { followTask, unattendedAnswer } from '../engine/follow.ts';
import { INTERRUPTED, STOPPED } from '../engine/halt.ts';
import { scopeOf } from '../protocol/approvals.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { ChatEvent, EventOf, Pause } from '../protocol/events.ts';
import { isSuccess, resultOfPause } from '../protocol/results.ts';
import type { Notice } from '../protocol/wire.ts';
import { startExporting } from '../traces/exporting.ts';
import { withFailingHooks } from '../view/checks.ts';
import { withCutStart } from '../view/timeline.ts';
import { netChanges } from '../workspace/journal.ts';
import { answerOfPerson } from './answers.ts';
import { undoStep } from './consent.ts';
import type { TaskFlags } from './flags.ts';
import { fillForm, following, personAtTerminal } from './person.ts';
import { accessText, answerText, approvalText, pauseText, progressLine, resultText } from './report.ts';
import { exitOnceDone, whenInterrupted } from './session.ts';
import { EXIT, hasTerminal, print, printJson, printNote } from './terminal.ts';

/** Enough to hold the replies that one answer was cut into, and the checks after them. */
const RECENT_EVENTS = 500;

/** `begin` sets the task going. Sets the exit code. */
export async function follow(
  app: App,
  chat: string,
  flags: TaskFlags,
  begin: () => Promise<void> | void,
): Promise<void> {
  const { engine, store } = app;
  Object.assign(flags, rememberFlags(store, chat, flags));
  let finished: EventOf<'task.finished'> | undefined;
  let stepShown = false;
  const whole = (words: string): string => withCutStart(words, store.lineOf(chat, RECENT_EVENTS));
  function show(event: ChatEvent, { steps }: ChatView): void {
    if (event.type === 'step.ended' && steps.length > 0) {
      printNote(whole(event.summary));
      stepShown = true;
    } else if (event.type !== 'task.finished') {
      const line = progressLine(event, steps, engine.chats.get(chat).state.setup.tools);
      if (line) printNote(line);
    } else if (event.outcome !== 'replaced') {
      print(answerText({ ...event, answer: whole(event.answer) }));
      // A model may say that it made a change, and have made none.
      if (event.result === 'answered') printNote(resultText(event));
    }
  }

  async function askHeld({ id, ...asked }: NonNullable<ChatView['held']>, withdrawn: AbortSignal): Promise<void> {
    printNote(`${accessText(asked)} It is waiting.`);
    const decision = await answerOfPerson({ kind: 'access', ...asked }, withdrawn);
    if (withdrawn.aborted) return;
    if (decision) engine.chats.questions.answer(chat, id, scopeOf(decision));
    else await engine.runner.halt(chat, STOPPED);
  }
  const followHeld = following(askHeld);
  const followForm = following<NonNullable<ChatView['form']>>(async (form, withdrawn) => {
    const answer = await fillForm({ ...personAtTerminal({}), tell: printNote }, form, withdrawn);
    if (!withdrawn.aborted) engine.chats.forms.answer(chat, form.id, answer);
  });

  showWaits(app);
  app.subscribe((notice: Notice) => {
    if (notice.notice !== 'chat') return;
    followHeld(notice.view.held);
    followForm(notice.view.form);
    for (const event of notice.events) {
      const shown = event.type === 'task.finished' ? withHooks(store, event) : event;
      if (shown.type === 'task.finished') finished = shown;
      if (flags.json) printJson({ chat, ...event });
      else show(shown, notice.view);
    }
  });
  exportTraces(app);
  void whenInterrupted().then((signal) => engine.runner.halt(chat, signal === 'SIGINT' ? STOPPED : INTERRUPTED));

  await begin();
  await followTask(engine, chat, async (approval) => {
    const given = flags.yes ? unattendedAnswer(approval) : undefined;
    if (!given || (!flags.json && (approval.kind === 'plan' || approval.kind === 'findings'))) {
      const { steps, step } = engine.chats.get(chat).working.task;
      const asked =
        approval.kind === 'step' ? { ...approval, summary: stepShown ? '' : whole(approval.summary) } : approval;
      printNote(approvalText(asked, store.blobs, netChanges(store.blobs, steps[step]?.changes ?? [])));
    }
    const decision = given ?? (hasTerminal() ? await answerOfPerson(approval) : undefined);
    if (approval.kind !== 'step' || decision?.verdict !== 'reject') return decision;
    await undoStep(app, chat, { json: flags.json });
    return undefined;
  });
  const view = await engine.settled(chat);

  const result = view.status === 'idle' ? (finished?.result ?? null) : resultOfPause(view.pause);
  const exitCode = exitCodeOf(view, finished);
  const jobs = engine.runner.placeOf(chat)?.shell.jobs.list() ?? [];
  for (const { command } of jobs.filter(({ running }) => running))
    printNote(`The background job ends with this command: ${command}`);
  const advice = adviceOn(view, finished);
  if (advice) printNote(advice);
  if (flags.json) printJson({ chat, type: 'command.ended', status: view.status, pause: view.pause, result, exitCode });
  process.exitCode = exitCode;
}

/** Says why nothing is happening, as when the model is loading. */
export function showWaits(app: App): void {
  let label: string | undefined;
  app.subscribe((notice: Notice) => {
    const waits = notice.notice === 'activity' && ['loading', 'retrying'].includes(notice.activity?.doing ?? '');
    if (!waits || notice.activity?.label === label) return;
    label = notice.activity?.label;
    if (label) printNote(label);
  });
}

export function exportTraces(app: App): void {
  startExporting(app, (failure) => {
    printNote(failure);
    exitOnceDone();
  });
}

export function withHooks({ log }: App['store'], ending: EventOf<'task.finished'>): EventOf<'task.finished'> {
  const line = log.lineOfTypes(ending.id, ['task.started', 'step.ended', 'hook.ran']);
  return withFailingHooks(ending, line.slice(line.findLastIndex(({ type }) => type === 'task.started')));
}

export const FAILURES: Pause['reason'][] = ['model', 'folder', 'failed'];

function exitCodeOf({ status, pause }: ChatView, finished: EventOf<'task.finished'> | undefined): number {
  if (pause && FAILURES.includes(pause.reason)) return EXIT.failed;
  if (status !== 'idle') return EXIT.needsPerson;
  const isFailed = finished?.outcome === 'rejected' || (finished?.result && !isSuccess(finished.result));
  return isFailed ? EXIT.failed : EXIT.done;
}

function adviceOn(
  { id, pause, waiting, grant }: ChatView,
  finished: EventOf<'task.finished'> | undefined,
): string | undefined {
  if (pause) return `${pauseText(pause)}\nThe task is paused. To go on: junior resume ${id}`;
  if (waiting?.approval.kind === 'question')
    return `The task waits for your answer: junior resume ${id} --say "ANSWER"`;
  if (waiting) {
    const how =
      unattendedAnswer(waiting.approval)?.verdict === 'approve'
        ? 'in a terminal, or with --yes'
        : 'in a terminal, or in the window';
    return `The task waits for approval. Run "junior resume ${id}" ${how}.`;
  }
  if (grant?.access === 'sandbox' && finished?.files.length)
    return `The changes${finished.commits.length > 0 ? ' and commits' : ''} are in a private copy. To apply the files: junior apply ${id}`;
  return undefined;
}

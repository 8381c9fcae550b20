/** Follows a task in the terminal until it ends or needs a person who is not there. */
import type { App } from '../app/app.ts';
import { rememberFlags } from '../engine/chat-models.ts';
import { followTask, unattendedAnswer } from '../engine/follow.ts';
import { INTERRUPTED, STOPPED } from '../engine/halt.ts';
import { type Approval, type Decision, decisionFromText } from '../protocol/approvals.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { ChatEvent, EventOf, Pause } from '../protocol/events.ts';
import type { Notice } from '../protocol/wire.ts';
import { startExporting } from '../traces/exporting.ts';
import { withCutStart } from '../view/timeline.ts';
import { netChanges } from '../workspace/journal.ts';
import type { TaskFlags } from './flags.ts';
import { answerText, approvalText, progressLine } from './report.ts';
import { exitOnceDone, whenInterrupted } from './session.ts';
import { ask, EXIT, hasTerminal, print, printJson, printNote } from './terminal.ts';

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
  let label: string | undefined;
  const whole = (words: string): string => withCutStart(words, store.lineOf(chat, RECENT_EVENTS));
  function show(event: ChatEvent, { steps }: ChatView): void {
    if (event.type !== 'task.finished') {
      const line = progressLine(event, steps, engine.chats.get(chat).state.setup.tools);
      if (line) printNote(line);
    } else if (event.outcome !== 'replaced') print(answerText({ ...event, answer: whole(event.answer) }));
  }

  app.subscribe((notice: Notice) => {
    if (notice.notice === 'activity' && notice.activity?.doing === 'loading' && notice.activity.label !== label) {
      label = notice.activity.label;
      if (label) printNote(label);
    }
    if (notice.notice !== 'chat') return;
    for (const event of notice.events) {
      if (event.type === 'task.finished') finished = event;
      if (flags.json) printJson({ chat, ...event });
      else show(event, notice.view);
    }
  });
  startExporting(app, (failure) => {
    printNote(failure);
    exitOnceDone();
  });
  void whenInterrupted().then((signal) => engine.runner.halt(chat, signal === 'SIGINT' ? STOPPED : INTERRUPTED));

  await begin();
  const view = await followTask(engine, chat, (approval) => {
    const given = flags.yes ? unattendedAnswer(approval) : undefined;
    if (!given || (!flags.json && (approval.kind === 'plan' || approval.kind === 'findings'))) {
      const { steps, step } = engine.chats.get(chat).working.task;
      const asked = approval.kind === 'step' ? { ...approval, summary: whole(approval.summary) } : approval;
      printNote(approvalText(asked, store.blobs, netChanges(store.blobs, steps[step]?.changes ?? [])));
    }
    return given ?? (hasTerminal() ? answerOfPerson(approval) : undefined);
  });

  const exitCode = exitCodeOf(view, finished);
  const advice = adviceOn(view, finished);
  if (advice) printNote(advice);
  if (flags.json) printJson({ chat, type: 'command.ended', status: view.status, pause: view.pause, exitCode });
  process.exitCode = exitCode;
}

const FAILURES: Pause['reason'][] = ['model', 'folder', 'failed'];

function exitCodeOf({ status, pause }: ChatView, finished: EventOf<'task.finished'> | undefined): number {
  if (pause && FAILURES.includes(pause.reason)) return EXIT.failed;
  if (status !== 'idle') return EXIT.needsPerson;
  const failing = finished?.checks.some(
    (run) => run.status === 'failed' && (run.level === 'step' || run.level === 'task'),
  );
  return failing || finished?.outcome === 'rejected' ? EXIT.failed : EXIT.done;
}

function adviceOn(
  { id, pause, waiting, grant }: ChatView,
  finished: EventOf<'task.finished'> | undefined,
): string | undefined {
  if (pause) return `${pause.message}\nThe task is paused. To go on: junior resume ${id}`;
  if (waiting) {
    const how =
      unattendedAnswer(waiting.approval)?.verdict === 'approve'
        ? 'in a terminal, or with --yes'
        : 'in a terminal, or in the window';
    return `The task waits for approval. Run "junior resume ${id}" ${how}.`;
  }
  if (grant?.access === 'sandbox' && finished?.files.length)
    return `The changes are in a private copy. To apply them: junior apply ${id}`;
  return undefined;
}

const QUESTIONS: Record<Approval['kind'], string> = {
  plan: 'Approve? [y]es, [n]o, or say what to revise:',
  step: 'Continue? [y]es, [u]ndo the step and end, or say what to change:',
  call: 'Allow? [y]es, [n]o, or say why not:',
  sensors: 'Keep them in .junior/? [y]es or [n]o:',
  findings: 'Send them back for a fix? [y]es or [n]o:',
};

/** Puts a task's question to the person at the terminal. */
async function answerOfPerson(approval: Approval): Promise<Decision | undefined> {
  const always =
    approval.kind === 'call' && approval.always.length > 0 ? approval.always.map(({ match }) => match).join(', ') : '';
  const question = always ? QUESTIONS.call.replace('[n]o', `[a]lways allow ${always}, [n]o`) : QUESTIONS[approval.kind];
  for (;;) {
    const text = await ask(question);
    if (text === undefined) return undefined;
    if (decisionFromText(text).verdict === 'approve') return decisionFromText(text, approval);
    if (always && /^a(lways)?$/i.test(text)) return { verdict: 'approve', always: true };
    if (approval.kind === 'step' ? /^u(ndo)?$/i.test(text) : /^no?$/i.test(text)) return { verdict: 'reject' };
    if (!/^\w{0,2}$/.test(text))
      return approval.kind === 'call' ? { verdict: 'reject', reason: text } : decisionFromText(text, approval);
  }
}

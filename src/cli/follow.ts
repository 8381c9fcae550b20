/** Follows a task in the terminal until it ends or needs a person who is not there. */
import type { App } from '../engine/app.ts';
import { INTERRUPTED, STOPPED } from '../engine/halt.ts';
import type { Services } from '../engine/services.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { EventOf, Pause } from '../protocol/events.ts';
import type { Shelf } from '../protocol/storage.ts';
import type { Notice } from '../protocol/wire.ts';
import type { Store } from '../store/store.ts';
import { startExporting } from '../traces/exporting.ts';
import { netChanges } from '../workspace/journal.ts';
import { answerOfPerson, answerOfYes } from './answers.ts';
import { EXIT } from './exit.ts';
import { ModelFlags, modelSource, type SettingFlags, withFlags } from './flags.ts';
import { answerText, approvalText, progressLine } from './report.ts';
import { exitOnceDone, whenInterrupted } from './session.ts';
import { hasTerminal, print, printJson, tell } from './terminal.ts';

export type TaskFlags = ModelFlags & SettingFlags & { yes?: boolean; json?: boolean };

/** The model flags that each chat was last run with, so that going on with it needs none. */
function flagsByChat(store: Store): Shelf<ModelFlags> {
  return store.shelves('chat-flags', ModelFlags);
}

/** `flags` is read when the model is first needed, by which time `recallFlags` has completed it. */
export function servicesFor(flags: TaskFlags): (services: Services) => Partial<Services> {
  return ({ models, settings }) => ({
    models: { endpoint: (...args) => modelSource(flags, models).endpoint(...args) },
    settings: () => withFlags(settings(), flags),
    unattended: flags.yes === true || !hasTerminal(),
  });
}

export function recallFlags({ store }: App, chat: string, flags: TaskFlags): void {
  const earlier = flagsByChat(store).get(chat) ?? {};
  const sameServer = flags.baseUrl === undefined || flags.baseUrl === earlier.baseUrl;
  Object.assign(flags, { ...earlier, model: sameServer ? earlier.model : undefined, ...flags });
  flagsByChat(store).put(chat, ModelFlags.parse(flags));
}

/** `begin` sets the task going. Sets the exit code. */
export async function follow(
  app: App,
  chat: string,
  flags: TaskFlags,
  begin: () => Promise<void> | void,
): Promise<void> {
  const { engine, store } = app;
  let finished: EventOf<'task.finished'> | undefined;
  let label: string | undefined;
  app.subscribe((notice: Notice) => {
    if (notice.notice === 'activity' && notice.activity?.doing === 'loading' && notice.activity.label !== label) {
      label = notice.activity.label;
      if (label) tell(label);
    }
    if (notice.notice !== 'chat') return;
    for (const event of notice.events) {
      if (event.type === 'task.finished') finished = event;
      if (flags.json) printJson({ chat, ...event });
      else if (event.type === 'task.finished') event.outcome !== 'replaced' && print(answerText(event));
      else {
        const line = progressLine(
          event,
          notice.view.steps.map(({ text }) => text),
        );
        if (line) tell(line);
      }
    }
  });
  startExporting(app, (failure) => {
    tell(failure);
    exitOnceDone();
  });
  void whenInterrupted().then((signal) => engine.runner.halt(chat, signal === 'SIGINT' ? STOPPED : INTERRUPTED));

  await begin();
  let view = await engine.settled(chat);
  while (view.waiting) {
    const { id, approval } = view.waiting;
    const given = flags.yes ? answerOfYes(approval) : undefined;
    if (!given || (!flags.json && (approval.kind === 'plan' || approval.kind === 'findings'))) {
      const { steps, step } = engine.chats.get(chat).working.task;
      tell(approvalText(approval, store.blobs, netChanges(store.blobs, steps[step]?.changes ?? [])));
    }
    const decision = given ?? (hasTerminal() ? await answerOfPerson(approval) : undefined);
    if (!decision) break;
    await engine.decide(chat, id, decision);
    view = await engine.settled(chat);
  }

  const exitCode = exitCodeOf(view, finished);
  const advice = adviceOn(view, finished);
  if (advice) tell(advice);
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
  if (pause) return `${pause.message}\nThe work so far is kept. To go on: junior resume ${id}`;
  if (waiting) {
    const how = answerOfYes(waiting.approval) ? 'in a terminal, or with --yes' : 'in a terminal, or in the window';
    return `The task waits for approval. Run "junior resume ${id}" ${how}.`;
  }
  if (grant?.access === 'sandbox' && finished?.files.length)
    return `The changes are in a private copy. To apply them: junior apply ${id}`;
  return undefined;
}

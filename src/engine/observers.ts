import { sensorObserver } from '../checks/observer.ts';
import { guideObserver } from '../guides/observer.ts';
import { hookObserver } from '../hooks/observer.ts';
import type { Observer } from './observer.ts';
import type { Run } from './run.ts';

/** Sensors come first: at a briefing they may wait for the user, and a hook must not then run twice. */
export const OBSERVERS: Observer[] = [sensorObserver, hookObserver, guideObserver];

/** Asks each observer in turn. Undefined means that one of them took the turn. */
export async function observe<Answer>(
  run: Run,
  ask: (observer: Observer) => Promise<Answer> | undefined,
): Promise<NonNullable<Answer>[] | undefined> {
  const { node } = run.chat.working.task;
  const answers: NonNullable<Answer>[] = [];
  for (const observer of OBSERVERS) {
    const answer = await ask(observer);
    run.signal.throwIfAborted();
    const { task } = run.chat.state;
    if (!task || task.node !== node || task.waiting || task.pause) return undefined;
    if (answer) answers.push(answer);
  }
  return answers;
}

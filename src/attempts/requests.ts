/** What the user can ask of attempts: more of them, or another one in the place of the work that stands. */
import { gist } from '../agent/clip.ts';
import { isLastStep } from '../agent/state.ts';
import type { Chat } from '../engine/chats.ts';
import type { Engine } from '../engine/engine.ts';
import { taskFrom } from '../engine/user-messages.ts';
import type { EventBody } from '../protocol/events.ts';
import { Problem } from '../protocol/problem.ts';
import { plural } from '../protocol/sizes.ts';
import { landingOf } from './landing.ts';
import { type StepWork, stepIn } from './step.ts';

const STEP_CHARS = 120;

/** The step that waits for approval is worked on in its task. Any other needs the chat at rest, and gets a task of its own. */
function openingFor({ services }: Engine, chat: Chat, from: number, { start }: StepWork, what: string): EventBody[] {
  const { task, grant } = chat.state;
  if (!grant || grant.access === 'read') throw new Problem('Attempts need a folder that Junior may change.');
  if (task) {
    if (task.waiting?.approval.kind === 'step' && task.stepAt === from)
      return task.pause ? [{ type: 'task.resumed' }] : [];
    throw new Problem('This chat’s task has not ended. Let it finish, or end it, and try again.');
  }
  const { steps, step, request, goal } = start.task;
  const text = `${what}: ${gist(steps[step]?.text ?? request.text, STEP_CHARS)}`;
  const approvals = services.settings().approvals === 'writes' ? 'writes' : 'plan';
  const due =
    goal && isLastStep(start.task)
      ? [{ type: 'goal.set', goal: { checks: goal.checks, from: goal.from } } as const]
      : [];
  return [taskFrom(services, chat, { text, unplanned: true, approvals }), ...due];
}

export function tryAgain(engine: Engine, id: string, from: number, count: number): void {
  const { store } = engine.services;
  engine.advance(id, (chat) => {
    const step = stepIn(store.blobs, store.log.line(chat.head), from);
    const opening = openingFor(engine, chat, from, step, `Try again ${plural(count, 'way')}`);
    chat.append(...opening, { type: 'attempts.started', from, count, goal: isLastStep(step.start.task) });
  });
}

export async function takeAttempt(engine: Engine, id: string, round: number, number: number): Promise<void> {
  const { store } = engine.services;
  await engine.runner.exclusively(id, ({ chat, place }) => {
    const line = store.log.line(chat.head);
    const started = line.find((event) => event.type === 'attempts.started' && event.at === round);
    const later = line.filter(({ id }) => started && id > started.id);
    const next = later.findIndex(({ type }) => type === 'attempts.started');
    const ended = later.slice(0, next < 0 ? undefined : next).filter((event) => event.type === 'attempt.ended');
    const attempt = ended.find((event) => event.attempt.number === number)?.attempt;
    if (started?.type !== 'attempts.started' || !attempt || !place)
      throw new Problem('That attempt is no longer part of this chat.');
    const step = stepIn(store.blobs, line, started.from);
    const opening = openingFor(engine, chat, started.from, step, `Take attempt ${number}`);
    chat.append(...opening, landingOf(place.workspace, step, round, attempt));
  });
  engine.advance(id, () => undefined);
}

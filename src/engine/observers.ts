/** Asks a task's observers, and acts on their verdicts. */
import { roundFor } from '../agent/graph.ts';
import type { EventBody } from '../protocol/events.ts';
import type { Observed, Observer, Run, Verdict } from './run.ts';

type Moment = 'starting' | 'briefing' | 'hearing' | 'stepEnding' | 'taskEnding' | 'compacting';
type Heard = { added: string[]; failing?: boolean; refused?: boolean };
type Ask<Answer> = (observer: Observer, run: Observed) => Promise<Answer | undefined> | undefined;

/** The answers of those that have one, each asked only when the one before has been heard. */
export async function* answersOf<Answer>(run: Run, ask: Ask<Answer>): AsyncGenerator<Answer> {
  const { place } = run;
  if (!place) return;
  for (const observer of run.observers) {
    const answer = await ask(observer, { ...run, place });
    if (answer) yield answer;
  }
}

/** Undefined means that a verdict turned the task another way, and is on record. `text` is what `hearing` hears. */
export async function observe(run: Run, moment: Moment, text = ''): Promise<Heard | undefined> {
  const heard: Heard = { added: [] };
  for await (const verdict of answersOf(run, (observer, observed) => observer[moment]?.(observed, text))) {
    run.signal.throwIfAborted();
    if (verdict.do === 'refuse') return { added: [], refused: true };
    if (verdict.do !== 'go-on') {
      run.chat.append(verdict.do === 'retry' ? roundFor(run.chat.working, verdict.goal) : eventOf(verdict));
      return undefined;
    }
    if (verdict.text) heard.added.push(verdict.text);
    heard.failing ||= verdict.failing;
  }
  run.signal.throwIfAborted();
  return heard;
}

export function eventOf(verdict: Exclude<Verdict, { do: 'go-on' | 'refuse' | 'retry' }>): EventBody {
  switch (verdict.do) {
    case 'send-back':
      return { type: 'model.nudged', why: verdict.why, text: verdict.text };
    case 'ask':
      return { type: 'approval.requested', approval: verdict.approval };
    case 'pause':
      return { type: 'task.paused', pause: { reason: 'hook', message: verdict.message } };
  }
}

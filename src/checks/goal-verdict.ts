/** What the goal makes of the end of a step, and of a task. */
import { fillPrompt } from '../agent/prompts.ts';
import { isLastStep } from '../agent/state.ts';
import type { Verdict } from '../engine/run.ts';
import { goalText, goalWords, isFailing } from '../protocol/results.ts';
import { netChanges } from '../workspace/journal.ts';
import { measureGoal, measureNewTests } from './goal.ts';
import { acceptedChecks, chooseGoal } from './goal-choice.ts';
import { nextTry } from './next-try.ts';
import { type Checking, failureText } from './task-checks.ts';
import { workOf } from './work.ts';

/** `checked` is the verdict of the project's own checks, which come first. A planner that only answers is told once. */
export async function withGoal(
  ending: Omit<Checking, 'work'>,
  checked: Verdict | undefined,
): Promise<Verdict | undefined> {
  if (checked && checked.do !== 'go-on') return checked;
  const isLate = await lateGoal(ending);
  const { task, setup } = ending.chat.working;
  if (!task.goal) return checked;
  const run = { ...ending, work: await workOf(ending) };
  const idle = netChanges(run.place.workspace.blobs, run.work.changes).length === 0;
  // One step may well be only a look at the brief. Two with no call at all are just talk.
  const onlyTalks = idle && task.step > 0 && !hasCalled(run);
  if (!isLastStep(task) && !onlyTalks && !task.round?.goal) {
    await measureNewTests(run);
    return checked;
  }

  const measured = await measureGoal(run);
  if (!measured) return checked;
  const failures = measured.runs.filter(({ status }) => status === 'failed');
  const notes = isLate ? [] : [checked?.text];
  if (task.role === 'planner') {
    const text = fillPrompt(setup.prompts, 'goal-unplanned', { goal: goalText(task.goal) });
    return isFailing(measured) && task.sentBack.checks === 0 ? { do: 'send-back', why: 'checks', text } : checked;
  }
  // No change to the code mends a test that passes by chance.
  if (isFailing(measured) && measured.status !== 'flaky') {
    const told = measured.why ? [goalWords(measured)] : failures.map((failure) => failureText(run, failure));
    const text = fillPrompt(setup.prompts, 'goal-failed', {
      failures: [...notes, ...told].filter(Boolean).join('\n\n'),
    });
    const next = nextTry(run, { failures, text, goal: true, idle });
    if (next) return next;
  }
  const isMet = measured.status === 'passed';
  const news = fillPrompt(setup.prompts, isMet ? 'goal-passed' : 'goal-failing', { goal: goalWords(measured) });
  const isNews = !run.checks.told.has(news + measured.inputs) && run.checks.told.add(news + measured.inputs);
  const text = [...notes, isNews && news].filter(Boolean).join('\n');
  return { do: 'go-on', text, failing: checked?.failing || isFailing(measured) };
}

/**
 * A check that was too slow for the brief may only now turn out to have failed all along. Where the task has changed
 * nothing, no check has run, and the request alone must tell. True if that gave the task its goal.
 */
async function lateGoal(run: Omit<Checking, 'work'>): Promise<boolean> {
  const { task, setup } = run.chat.working;
  if (task.goal || task.attempted || !isLastStep(task)) return false;
  const inherited = task.checks.filter(({ status }) => status === 'inherited');
  const summary = fillPrompt(setup.prompts, 'goal-unrun');
  const tests = task.changes.length === 0 ? acceptedChecks(run).filter(({ role = 'tests' }) => role === 'tests') : [];
  await chooseGoal(run, [...inherited, ...tests.map(({ name }) => ({ sensor: name, summary }))]);
  const { goal } = run.chat.working.task;
  const runs = inherited.filter(({ sensor }) => goal?.checks.some(({ name }) => name === sensor));
  if (runs.length > 0) run.chat.append({ type: 'goal.ran', run: { when: 'before', status: 'failed', runs } });
  return goal !== undefined;
}

function hasCalled({ work: { events } }: Checking): boolean {
  const since = events.slice(events.findIndex(({ type }) => type === 'step.started'));
  return since.some((event) => event.type === 'tool.started' && event.intent.kind !== 'finish');
}

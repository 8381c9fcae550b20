/** What a task must achieve, the attempts at it, and how it came out. */
import { z } from 'zod';
import { CheckRun, Sensor } from './checks.ts';
import { FileChange } from './files.ts';

/** The first that fits a task is its result. */
export const TaskResult = z.enum([
  'failing',
  'blocked',
  'nothing-done',
  'verified',
  'checked',
  'unchecked',
  'answered',
]);
export type TaskResult = z.infer<typeof TaskResult>;

export const RESULT_NAMES: Record<TaskResult, string> = {
  failing: 'Failing',
  blocked: 'Blocked',
  'nothing-done': 'Nothing done',
  verified: 'Verified',
  checked: 'Checked',
  unchecked: 'Unchecked',
  answered: 'Answered',
};

/** The results with which a command exits 0. */
export function isSuccess(result: TaskResult | null | undefined): boolean {
  return result === 'verified' || result === 'checked' || result === 'unchecked' || result === 'answered';
}

export const MOST_GOAL_COMMANDS = 20;
export const GoalCommands = z.array(Sensor.shape.command).max(MOST_GOAL_COMMANDS);

/** The checks that must pass for a task to be done. With none, the user took the goal away. */
export const Goal = z.object({ checks: z.array(Sensor), from: z.enum(['user', 'planner', 'checks']) });
export type Goal = z.infer<typeof Goal>;

export function goalText({ checks }: Pick<Goal, 'checks'>): string {
  return checks.map(commandOf).join(', ');
}

/** A task that has not ended has a result only where the model gave up. */
export function resultOfPause(pause: { reason: string } | null | undefined): TaskResult | null {
  return pause?.reason === 'blocked' ? 'blocked' : null;
}

/** A check as one line for a shell, which is how a goal is shown and edited. */
export function commandOf({ command, dir = '.' }: Sensor): string {
  return dir === '.' ? command : `cd ${dir} && ${command}`;
}

/**
 * One measurement of a goal. It `hung` if it ran out of time, and is `flaky` if the same files gave two verdicts. It
 * is `weakened` if it passes after a change to its tests or its script that nobody approved, which `why` names.
 */
export const GoalRun = z.object({
  when: z.enum(['before', 'after']),
  status: z.enum(['passed', 'failed', 'hung', 'flaky', 'weakened', 'unable']),
  runs: z.array(CheckRun),
  why: z.string().optional(),
  /** While this stays the same, the goal is not run again. */
  inputs: z.string().optional(),
});
export type GoalRun = z.infer<typeof GoalRun>;

/** False for a goal that could not run, which says nothing about the code. */
export function isFailing(run: GoalRun | undefined): boolean {
  return run !== undefined && run.status !== 'passed' && run.status !== 'unable';
}

export const namesOf = (runs: CheckRun[]): string => [...new Set(runs.map(({ sensor }) => sensor))].join(', ');

export function goalWords({ status, runs, why = '' }: GoalRun): string {
  const wrong = runs.filter((run) => run.status !== 'passed');
  switch (status) {
    case 'passed':
      return `The goal passes: ${namesOf(runs)}.`;
    case 'failed':
      return `The goal fails: ${namesOf(wrong)}.`;
    case 'hung':
      return `The goal hangs: ${namesOf(wrong.filter(({ hung }) => hung))} did not finish in time.`;
    case 'flaky':
      return `The goal is flaky: ${namesOf(wrong.length > 0 ? wrong : runs)} both passed and failed on the same files.`;
    case 'weakened':
      return `The goal does not count as passed: a command ${why}.`;
    case 'unable':
      return `The goal could not run: ${namesOf(wrong)}. ${wrong[0]?.summary.split('\n', 1)[0]}`;
  }
}

export const goalLine = (run: GoalRun): string =>
  `${run.when === 'before' ? 'Before the work: ' : ''}${goalWords(run)}`;

/** What a result rests on. The model ends a task only as done, so a result that says otherwise overrules its words. */
export function groundsOf({
  result,
  why,
  answer,
}: {
  result?: TaskResult | null;
  why?: string;
  answer: string;
}): string {
  const isOverruled = !isSuccess(result) && answer.trim() !== '';
  return [why, isOverruled && 'The work is not done, whatever the model says below.'].filter(Boolean).join(' ');
}

/** A `focused` attempt has no tools: it is shown the code and the failure, and answers with corrected code. */
export const AttemptForm = z.enum(['tools', 'focused']);
export type AttemptForm = z.infer<typeof AttemptForm>;

/** Number 1 is the work as it stood when the others began. `changes` are counted from the start of the step. */
export const Attempt = z.object({
  number: z.number(),
  state: z.enum(['passed', 'failed', 'unchanged', 'duplicate', 'barred', 'stopped']),
  why: z.string().optional(),
  /** The model's last words. */
  summary: z.string(),
  changes: z.array(FileChange),
  checks: z.array(CheckRun),
  /** It made a commit, which stayed in its own copy. */
  committed: z.boolean().optional(),
  ms: z.number(),
});
export type Attempt = z.infer<typeof Attempt>;

export const MOST_ATTEMPTS = 16;

/** Where a task's goal comes from: the user, the plan, or the failing checks that the request is about. */
import { z } from 'zod';
import { clip, gist } from '../agent/clip.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { closedObject } from '../agent/reply/constrained.ts';
import { consult } from '../engine/consult.ts';
import { policyOn } from '../engine/permission.ts';
import { notice } from '../engine/recording.ts';
import type { Observed } from '../engine/run.ts';
import { ModelFailure } from '../model/failure.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import { commandOf, type Goal } from '../protocol/results.ts';
import { fieldsOf, tryJson } from '../protocol/tools.ts';
import { runCommand } from '../tools/shell.ts';
import { noteBefore, quickRuns } from './goal.ts';
import { recordOf } from './records.ts';
import { takesFiles } from './run.ts';
import { type Checking, sensorsOf } from './task-checks.ts';
import { workOf } from './work.ts';

/** A small model chooses among words far better than between true and false. */
const Relation = z.enum(['related', 'unrelated', 'question']);
type Failed = Pick<CheckRun, 'sensor' | 'summary' | 'failing'>;

const FAILURE_CHARS = 300;
const REQUEST_TOKENS = 1_500;

/** The accepted checks that judge the whole project, and so can be a goal. */
export function wholeChecks(sensors: Sensor[], accepted: string[]): Sensor[] {
  return sensors.filter(
    (sensor) =>
      (sensor.level === 'step' || sensor.level === 'task') &&
      sensor.role !== 'format' &&
      !takesFiles(sensor) &&
      accepted.includes(sensor.command),
  );
}

export function acceptedChecks(run: Observed): Sensor[] {
  const { accepted } = recordOf(run.services.store, run.place.grant.folder);
  return accepted.length > 0 ? wholeChecks(sensorsOf(run), accepted) : [];
}

/** Those that are worth a run before any work. A build or an end-to-end test seldom is. */
export function isRunAtStart({ role }: Sensor): boolean {
  return role !== 'build' && role !== 'e2e';
}

/** A command that is one of the project's checks is run as that check, and so only once. */
export function setGoal(run: Observed, commands: string[], from: Goal['from']): void {
  const known = acceptedChecks(run);
  const checks = [...new Set(commands)].map(
    (command): Sensor =>
      known.find((sensor) => commandOf(sensor) === command) ?? { name: command, level: 'task', command },
  );
  run.chat.append({ type: 'goal.set', goal: { checks, from } });
}

/** Acts on the approval of a plan, where that is the task's latest decision. */
export async function keepPlansGoal(run: Omit<Checking, 'work'>): Promise<void> {
  const { decided, goal, changes } = run.chat.working.task;
  const { approval, decision } = decided ?? {};
  if (approval?.kind !== 'plan' || decision?.verdict !== 'approve') return;
  const [shown, current] = [approval.goal ?? [], goal?.checks.map(commandOf) ?? []];
  const commands: string[] = [];
  for (const command of decision.goal ?? shown) {
    const call = { id: '', name: runCommand.name, args: { command } };
    const isNew = shown.includes(command) && !current.includes(command);
    const policy = isNew ? await policyOn(run, call, { kind: 'command', command, sandboxed: true }) : undefined;
    if (policy?.verdict === 'deny') notice(run, `Your rules forbid the plan’s goal, so it is left out: ${command}`);
    else commands.push(command);
  }
  if (commands.join('\n') === current.join('\n')) return;
  const isUsers = commands.every(
    (command) => !shown.includes(command) || (goal?.from === 'user' && current.includes(command)),
  );
  setGoal(run, commands, isUsers ? 'user' : 'planner');
  const sensors = run.chat.working.task.goal?.checks;
  if (sensors && changes.length === 0)
    await noteBefore({ ...run, work: await workOf(run) }, await quickRuns(run, sensors));
}

/** Asks the model which of the checks that `failed` without its doing the request is about, and makes those the goal. */
export async function chooseGoal(run: Omit<Checking, 'work'>, failed: Failed[]): Promise<void> {
  const { task, setup, owner } = run.chat.working;
  if (task.goal || owner || run.place.grant.access === 'read') return;
  const sensors = acceptedChecks(run).filter(
    ({ name }) => !run.checks.sorted.has(name) && failed.some(({ sensor }) => sensor === name),
  );
  if (sensors.length === 0) return;
  for (const { name } of sensors) run.checks.sorted.add(name);
  const failures = sensors.map(({ name }) => {
    const { failing, summary = '' } = failed.find(({ sensor }) => sensor === name) ?? {};
    return `- ${name}: ${gist(failing?.first.join(', ') ?? summary, FAILURE_CHARS)}`;
  });
  const request = clip([task.request.text, ...task.corrections].join('\n'), REQUEST_TOKENS);
  const answer = await consult(run, {
    purpose: 'goal',
    label: 'Choosing the goal',
    system: fillPrompt(setup.prompts, 'goal-system'),
    text: fillPrompt(setup.prompts, 'goal-question', { failures: failures.join('\n'), request }),
    maxTokens: 64 * (sensors.length + 1),
    schema: closedObject(Object.fromEntries(sensors.map(({ name }) => [name, { enum: Relation.options }]))),
  }).catch((error: unknown) => {
    // The task's own request meets the same failure, and explains it.
    if (error instanceof ModelFailure) return '';
    throw error;
  });
  const said = fieldsOf(tryJson(answer));
  if (!sensors.every(({ name }) => Relation.safeParse(said[name]).success)) {
    const names = sensors.map(({ name }) => name).join(', ');
    const text = `The model did not say whether the request is about ${names}. So the task has no goal.`;
    return notice(run, text, 'To set one, use --until.');
  }
  const chosen = sensors.filter(({ name }) => said[name] === 'related');
  if (chosen.length > 0) setGoal(run, chosen.map(commandOf), 'checks');
}

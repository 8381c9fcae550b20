/** Keeps a failing check from being made to pass by weakening it. */

import { runsOf } from '../agent/policy/wide-reading.ts';
import { fillPrompt } from '../agent/prompts.ts';
import type { Observed } from '../engine/run.ts';
import { type CheckRun, SYNTAX } from '../protocol/checks.ts';
import type { FileChange } from '../protocol/files.ts';
import { isFailing } from '../protocol/results.ts';
import type { Intent } from '../protocol/tools.ts';
import { loadShellParser, readLoadedShellLine } from '../system/shell-line.ts';
import { netChanges } from '../workspace/journal.ts';
import { scriptIn, scriptsOf } from './programs.ts';
import { type Checking, sensorsOf, textAt } from './task-checks.ts';
import { isTestFile, type Weakening, weakening, weakeningCommand } from './weakening.ts';
import { gitRunBy, MERGES, taskEvents } from './work.ts';

const TEST_COMMAND =
  /\b(vitest|jest|mocha|pytest|unittest|phpunit|pest)\b|\b(npm|pnpm|yarn|bun|go|cargo|make|composer)( run)? test\b|--test\b/;
const EVENTS_SEARCHED = 400;
const CHANGES_SEARCHED = 200;

/** Why the call must wait for the user, if it must. */
export async function objection(run: Observed, intent: Intent): Promise<string | undefined> {
  if (intent.kind === 'command') await loadShellParser();
  const inCommand = intent.kind === 'command' && !intent.discard ? weakeningCommand(intent.command, intent) : undefined;
  const suspicions = intent.kind === 'change' ? await suspicionsIn(run, intent.changes) : inCommand ? [inCommand] : [];
  if (suspicions.length > 0) await loadShellParser();
  for (const suspicion of suspicions.filter((one) => !isOwnTest(run, one))) {
    // `--yes` is bound to approve edits. Only sensors, which the user set up on purpose, outrank it.
    const failure = failedSensor(run, suspicion) ?? (run.services.unattended ? undefined : failedCommand(run));
    if (failure) return `This ${suspicion.what}, after ${failure} failed.`;
    const { goal } = run.chat.working.task;
    if (goal && !goal.before && !goal.after) return `This ${suspicion.what}, and the goal has not run yet.`;
  }
  return undefined;
}

/** Tells the user of what a command did that its words did not show. Returns what to tell the model. */
export async function exposeCommand(run: Observed, intent: Intent, changes: FileChange[]): Promise<string[]> {
  await loadShellParser();
  if (intent.kind === 'command' && weakeningCommand(intent.command, intent)) return [];
  if (bringsCommits(intent)) return [];
  const suspicion = (await suspicionsIn(run, changes)).find((one) => !isOwnTest(run, one));
  const failure = suspicion && (failedSensor(run, suspicion) ?? failedCommand(run));
  if (!suspicion || !failure) return [];
  run.chat.append({
    type: 'notice.raised',
    text: `A command ${suspicion.what}, after ${failure} failed. Check its diff.`,
  });
  return [fillPrompt(run.chat.working.setup.prompts, 'check-weakened', suspicion)];
}

const bringsCommits = (intent: Intent): boolean =>
  gitRunBy(intent).some((word) => word === 'switch' || MERGES.includes(word));

/** A test file that the task created guards nothing that was there before it, unless the goal has failed first on it. */
function isOwnTest(run: Observed, { kind, path }: Weakening): boolean {
  if (path === undefined || !isTestFile(path) || kind === 'settings' || kind === 'silenced') return false;
  if (run.chat.working.task.changes.find((change) => change.path === path)?.before !== null) return false;
  let isGit = false;
  const events = taskEvents(run);
  const failedFirst = events.findLast(
    (event) => event.type === 'goal.ran' && event.run.when === 'before' && isFailing(event.run),
  );
  for (const event of events) {
    if (event.type === 'tool.started') isGit = gitRunBy(event.intent).length > 0;
    if (event.type === 'files.changed' && event.by !== 'user' && event.changes.some((change) => change.path === path))
      return !isGit && event.id > (failedFirst?.id ?? 0);
  }
  return false;
}

/** How the changes could make a check or the goal pass without fixing the code. */
export async function suspicionsIn(run: Observed, changes: FileChange[]): Promise<Weakening[]> {
  const { blobs, root } = run.place.workspace;
  const sensors = run.chat.working.task.goal?.checks ?? [];
  if (sensors.length > 0) await loadShellParser();
  const scripts = sensors.flatMap((sensor) => scriptsOf(root, sensor));
  return changes
    .filter(({ path, ignored }) => !ignored || scripts.includes(path))
    .slice(0, CHANGES_SEARCHED)
    .flatMap(({ path, before, after }): Weakening | [] => {
      const [old, fresh] = [textAt(blobs, before), textAt(blobs, after)];
      const changesScript = scripts.includes(path) && before !== null && scriptIn(path, old) !== scriptIn(path, fresh);
      if (changesScript) return { kind: 'settings', what: `changes the goal’s own script, ${path}`, path };
      return weakening(path, old, fresh) ?? [];
    });
}

/** What a command did to the goal's tests or its script that is still so, and that no person approved. */
export async function unapprovedWeakening(run: Checking): Promise<string | undefined> {
  const unseen = new Set<string>();
  let approved: string | undefined;
  let isCovered = false;
  for (const event of run.work.events) {
    if (event.type === 'approval.requested' && event.approval.kind === 'call' && event.approval.personal)
      approved = event.approval.call.id;
    if (event.type === 'tool.started') isCovered = event.call.id === approved || bringsCommits(event.intent);
    if (event.type === 'files.changed' && (event.by === 'job' || (event.by === 'command' && !isCovered)))
      for (const { path } of event.changes) unseen.add(path);
  }
  const changes = netChanges(run.place.workspace.blobs, run.work.written).filter(({ path }) => unseen.has(path));
  return (await suspicionsIn(run, changes)).find(({ kind }) => kind !== 'silenced')?.what;
}

function failedSensor(run: Observed, { kind, path }: Weakening): string | undefined {
  const concerns = ({ sensor, level, status, summary }: CheckRun): boolean => {
    const namesFile = path !== undefined && summary.replaceAll('\\', '/').includes(path);
    if (sensor === SYNTAX || (status !== 'failed' && !((status === 'inherited' || status === 'unknown') && namesFile)))
      return false;
    if (kind !== 'test-changed') return true;
    // A lint or type error in a test file is fixed by changing that file.
    const role = sensorsOf(run).find(({ name }) => name === sensor)?.role;
    return level !== 'edit' && !(namesFile && (role === 'types' || role === 'lint'));
  };
  const { task } = run.chat.working;
  const { runs = [] } = task.goal?.after ?? task.goal?.before ?? {};
  return [...runs, ...task.checks].find(concerns)?.sensor;
}

const runsTests = (line: string): boolean =>
  runsOf(line, readLoadedShellLine).some((words) => TEST_COMMAND.test(words.join(' ')));

/** The model's own latest test run in this task, if it failed. */
function failedCommand({ chat, services }: Observed): string | undefined {
  const last = services.store.log
    .line(chat.head, EVENTS_SEARCHED)
    .filter((event) => event.type === 'tool.finished')
    .findLast(({ call, result }) => result.exitCode !== undefined && runsTests(String(call.args.command)));
  return last?.result.exitCode && last.id > chat.working.task.request.id ? 'a test run' : undefined;
}

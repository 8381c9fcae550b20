/** The second and fourth levels: the checks that can send the agent back. */

import { fillPrompt } from '../agent/prompts.ts';
import { type Run, withSnapshot } from '../engine/run.ts';
import type { Project } from '../engine/workbench.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import { netChanges } from '../workspace/journal.ts';
import { found } from './after-edit.ts';
import { useOfSensors } from './history.ts';
import { cheapestFirst, type Probe, probesFor } from './probes.ts';
import { takesOneFile } from './run.ts';
import { isSettled, runProbe, sensorsOf, settle } from './task-checks.ts';

/** A command can change thousands of files, and these sensors start a process for each. */
const MOST_FILE_RUNS = 40;
const FAILURES_TOLD = 3;

/** Resolves to whether a check is failing. */
export async function checkStep(run: Run, project: Project): Promise<boolean> {
  const sensors = sensorsOf(run, project);
  const failing = run.chat.working.task.checks.filter(({ status }) => status === 'failed');
  // A linter also owes a look at what commands wrote and at what the model left unfixed. A formatter only retries.
  const isOwed = ({ sensor, paths }: Probe): boolean =>
    sensor.role !== 'format' ||
    failing.some((last) => last.sensor === sensor.name && (!last.path || last.path === paths[0]));
  const edit = await due(run, project, cheapestFirst(sensors.filter(({ level }) => level === 'edit')));
  const step = await due(run, project, cheapestFirst(sensors.filter(({ level }) => level === 'step')));
  return enforce(run, project, [...edit.filter(isOwed), ...step], 'all');
}

export async function checkTask(run: Run, project: Project): Promise<void> {
  const sensors = sensorsOf(run, project).filter(({ level }) => level === 'task');
  const use = sensors.length > 1 ? useOfSensors(run.services.store, project.grant.folder) : [];
  const ordered = cheapestFirst(sensors, (name) => use.find(({ sensor }) => sensor === name)?.meanMs);
  await enforce(run, project, await due(run, project, ordered), 'until-failure');
}

async function due(run: Run, project: Project, sensors: Sensor[]): Promise<Probe[]> {
  if (sensors.length === 0) return [];
  const { root, blobs } = project.workspace;
  const { changes, checks } = run.chat.working.task;
  const net = netChanges(blobs, changes);
  // A file that was put back as it was still has a failure to clear.
  const restored = checks.some(({ status }) => status === 'failed') ? changes : [];
  const latest = [...new Map([...restored, ...net].map(({ path, after }) => [path, after]))];
  const present = latest.filter(([, after]) => after && !after.link).map(([path]) => path);
  const deleted = latest.filter(([, after]) => !after).map(([path]) => path);
  return (await probesFor(root, sensors, present, deleted)).filter((probe) => !isSettled(run, project, probe));
}

async function enforce(run: Run, project: Project, probes: Probe[], extent: 'all' | 'until-failure'): Promise<boolean> {
  if (probes.length === 0) return false;
  const { chat } = run;
  const failures: CheckRun[] = [];
  const sound: Probe[] = [];
  const skipped = new Set<Sensor>();
  function skip(sensor: Sensor, summary: string): void {
    const { name, level, command } = sensor;
    if (!skipped.has(sensor))
      chat.append({ type: 'check.ran', run: { sensor: name, level, command, status: 'skipped', summary, ms: 0 } });
    skipped.add(sensor);
  }

  await withSnapshot(run, 'check', async () => {
    let fileRuns = 0;
    for (const probe of probes) {
      if (extent === 'until-failure' && failures[0])
        skip(probe.sensor, `Not run, because ${failures[0].sensor} failed.`);
      else if (takesOneFile(probe.sensor) && ++fileRuns > MOST_FILE_RUNS)
        skip(probe.sensor, 'Too many files changed to run it on each. "junior check" covers them all.');
      else {
        const checked = await runProbe(run, project, probe);
        if (checked.status === 'failed') failures.push(checked);
        else sound.push(probe);
      }
    }
  });
  for (const probe of sound) settle(run, project, probe);
  run.show(null);
  if (failures.length > 0) sendBack(run, failures);
  return failures.length > 0;
}

function sendBack(run: Run, failures: CheckRun[]): void {
  const { task, limits, setup } = run.chat.working;
  // The model was told to ask where a check and the guide disagree, so its question must reach the user.
  const asksUser = task.sentBack.checks > 0 && /[?？]\s*$/.test(task.closing);
  if (asksUser || task.sentBack.checks >= limits.reworkRounds) return;
  const told = failures.slice(0, FAILURES_TOLD).map((failure) => found(run, failure));
  run.chat.append({
    type: 'model.nudged',
    why: 'checks',
    text: fillPrompt(setup.prompts, 'checks-failed', { failures: told.join('\n\n') }),
  });
}

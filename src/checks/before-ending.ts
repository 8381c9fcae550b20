/** The second and fourth levels: the checks that can send the agent back. */

import { fillPrompt } from '../agent/prompts.ts';
import { withSnapshot } from '../engine/recording.ts';
import type { Verdict } from '../engine/run.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import { netChanges } from '../workspace/journal.ts';
import { failureText } from './after-edit.ts';
import { useOfSensors } from './history.ts';
import { cheapestFirst, type Probe, probesFor } from './probes.ts';
import { takesOneFile } from './run.ts';
import { type Checking, isSettled, runProbe, sensorsOf, settle } from './task-checks.ts';

/** A command can change thousands of files, and these sensors start a process for each. */
const MOST_FILE_RUNS = 40;
const FAILURES_TOLD = 3;

export async function checkStep(run: Checking): Promise<Verdict | undefined> {
  const sensors = sensorsOf(run);
  const failing = run.chat.working.task.checks.filter(({ status }) => status === 'failed');
  // A linter also owes a look at what commands wrote and at what the model left unfixed. A formatter only retries.
  const isOwed = ({ sensor, paths }: Probe): boolean =>
    sensor.role !== 'format' ||
    failing.some((last) => last.sensor === sensor.name && (!last.path || last.path === paths[0]));
  const edit = await due(run, cheapestFirst(sensors.filter(({ level }) => level === 'edit')));
  const step = await due(run, cheapestFirst(sensors.filter(({ level }) => level === 'step')));
  return enforce(run, [...edit.filter(isOwed), ...step], 'all');
}

export async function checkTask(run: Checking): Promise<Verdict | undefined> {
  const sensors = sensorsOf(run).filter(({ level }) => level === 'task');
  const use = sensors.length > 1 ? useOfSensors(run.services.store, run.place.grant.folder) : [];
  const ordered = cheapestFirst(sensors, (name) => use.find(({ sensor }) => sensor === name)?.meanMs);
  return enforce(run, await due(run, ordered), 'until-failure');
}

async function due(run: Checking, sensors: Sensor[]): Promise<Probe[]> {
  if (sensors.length === 0) return [];
  const { root, blobs } = run.place.workspace;
  const { changes, checks } = run.chat.working.task;
  const net = netChanges(blobs, changes);
  // A file that was put back as it was still has a failure to clear.
  const restored = checks.some(({ status }) => status === 'failed') ? changes : [];
  const latest = [...new Map([...restored, ...net].map(({ path, after }) => [path, after]))];
  const present = latest.filter(([, after]) => after && !after.link).map(([path]) => path);
  const deleted = latest.filter(([, after]) => !after).map(([path]) => path);
  return (await probesFor(root, sensors, present, deleted)).filter((probe) => !isSettled(run, probe));
}

async function enforce(run: Checking, probes: Probe[], extent: 'all' | 'until-failure'): Promise<Verdict | undefined> {
  if (probes.length === 0) return undefined;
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
        const checked = await runProbe(run, probe);
        if (checked.status === 'failed') failures.push(checked);
        else sound.push(probe);
      }
    }
  });
  for (const probe of sound) settle(run, probe);
  run.show(null);
  if (failures.length === 0) return undefined;

  const { task, limits, setup } = chat.working;
  if (task.sentBack.checks >= limits.reworkRounds) return { do: 'go-on', failing: true };
  const told = failures.slice(0, FAILURES_TOLD).map((failure) => failureText(run, failure));
  return {
    do: 'send-back',
    why: 'checks',
    text: fillPrompt(setup.prompts, 'checks-failed', { failures: told.join('\n\n') }),
  };
}
